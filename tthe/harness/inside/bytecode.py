"""The user's own modules, compiled once in the warm parent. Compiling runs none of them."""

from __future__ import annotations

import contextlib
import marshal
import warnings
from importlib.machinery import SourceFileLoader
from importlib.util import MAGIC_NUMBER, cache_from_source, source_hash

CHECKED_BY_HASH = (0b11).to_bytes(4, "little")
"""PEP 552: Python ignores such bytecode once the source differs, as after a proposer's edit."""

_compiled: dict[str, bytes] = {}


def compile_ahead(sources: dict[str, str]) -> None:
    for name, text in sources.items():
        # Errors and warnings are left to each guest, in whose trace they belong.
        with contextlib.suppress(Exception), warnings.catch_warnings():
            warnings.simplefilter("error")
            source = text.encode()
            code = marshal.dumps(compile(source, name, "exec", dont_inherit=True))
            header = MAGIC_NUMBER + CHECKED_BY_HASH + source_hash(source)
            _compiled[cache_from_source(name)] = header + code


def offer_compiled(folder: str) -> None:
    """As if it lay in `__pycache__`, which would be as many files again to write and remove."""
    read = SourceFileLoader.get_data

    def get_data(loader: SourceFileLoader, path: str) -> bytes:
        return _compiled.get(str(path).removeprefix(folder)) or read(loader, path)

    SourceFileLoader.get_data = get_data  # type: ignore[assignment]
