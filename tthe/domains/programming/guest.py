"""Runs one program on one input after another, inside the sandbox. It sees no expected output.

The host sends `{"code", "function"}` and then `{"input"}` for each run, and gets `{"output",
"error", "clean"}` back. A program that forges that has only found another way to give its answer.
"""

from __future__ import annotations

import contextlib
import decimal
import gc
import json
import os
import random
import sys
import threading
import traceback
import types
from pathlib import Path
from typing import Any

OUTPUT_BYTES = 12 * 2**20
RECURSION_LIMIT = 50_000
INTEGER_DIGITS = 50_000
FILE = "<program>"

# LiveCodeBench's grader lets a program use these without importing them. The order matters:
# `pow` and `open` end up as the built-in ones, and `random`, `copy` and `bisect` as modules.
_MODULES = (
    "string re datetime collections heapq bisect copy math random statistics itertools functools "
    "operator io sys json"
)
_IMPLICIT: dict[str, Any] = {}
for _name in (*_MODULES.split(), "builtins", "typing"):
    exec(f"from {_name} import *", _IMPLICIT)
for _name in _MODULES.split():
    exec(f"import {_name}", _IMPLICIT)
_WATCHED = [sys.modules[name] for name in (*_MODULES.split(), "builtins")]


def main(channel: Any) -> None:
    job = channel.receive()
    # Each run ends with a collection, which should not have to walk what the parent loaded.
    gc.freeze()
    _redirect("")
    _finish(_fresh_module("solution" if job["function"] else "__main__"))
    before = _surroundings()
    clean = True
    while clean:
        reply = _run(job["code"], job["function"], channel.receive()["input"])
        # Inputs are sent ahead, and large replies must not pile up unread.
        clean = _surroundings() == before and len(reply["output"]) < 100_000
        channel.send({**reply, "clean": clean})


def _surroundings() -> object:
    """What a run could leave for the next: files, threads, imports and modules' attributes."""
    attributes = [tuple(map(id, vars(module).values())) for module in _WATCHED]
    return set(Path().iterdir()), threading.active_count(), len(sys.modules), attributes


def _run(code: str, function: str | None, text: str) -> dict[str, str]:
    _redirect("" if function else text)
    module = _fresh_module("solution" if function else "__main__")
    output, error = None, ""
    try:
        exec(compile(code, FILE, "exec"), vars(module))
        if function:
            output = _call(module, function, text)
    except SystemExit:
        error = "SystemExit: the function did not return" if function else ""
    except BaseException as raised:
        error = _account(raised)
    _finish(module)
    if output is None:
        with Path("stdout").open("rb") as printed:
            output = printed.read(OUTPUT_BYTES + 1).decode(errors="replace")
    if len(output) > OUTPUT_BYTES or Path("stdout").stat().st_size > OUTPUT_BYTES:
        return {"output": "", "error": f"The output is longer than {OUTPUT_BYTES} bytes."}
    return {"output": output, "error": error}


def _redirect(text: str) -> None:
    """Real files, so that `sys.stdin.buffer`, `open(0)` and `os.read` work as in a terminal."""
    for name in ("stdin", "stdout", "stderr"):
        Path(name).unlink(missing_ok=True)  # Some file systems flush a file that is overwritten.
    Path("stdin").write_bytes(text.encode(errors="replace"))
    writing = os.O_WRONLY | os.O_CREAT
    files = (("stdin", os.O_RDONLY), ("stdout", writing), ("stderr", writing))
    for number, (name, flags) in enumerate(files):
        # The last run may have closed `number`, in which case it is what `open` returns.
        if (opened := os.open(name, flags, 0o600)) != number:
            os.dup2(opened, number)
            os.close(opened)
        stream = os.fdopen(number, "w" if number else "r", encoding="utf-8", closefd=False)
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)


def _fresh_module(name: str) -> types.ModuleType:
    module = sys.modules[name] = types.ModuleType(name)
    vars(module).update(_IMPLICIT, stdin=sys.stdin, stdout=sys.stdout, stderr=sys.stderr)
    sys.argv[:] = [FILE]
    decimal.setcontext(decimal.Context())
    sys.setrecursionlimit(RECURSION_LIMIT)
    if hasattr(sys, "set_int_max_str_digits"):  # Older releases have no limit.
        sys.set_int_max_str_digits(INTEGER_DIGITS)
    random.seed(0)
    return module


def _call(module: types.ModuleType, function: str, text: str) -> str:
    arguments = [json.loads(line) for line in text.split("\n") if line.strip()]
    owner = module.Solution() if hasattr(module, "Solution") else module
    value = getattr(owner, function)(*arguments)
    if isinstance(value, tuple):
        value = list(value)
    with contextlib.suppress(TypeError, ValueError):
        written = json.dumps(value, default=_plain)
        # Inner tuples and integer keys do not survive, and do not equal the expected value.
        if json.loads(written) == value:
            return written
    return f"not JSON: {value!r}"


def _plain(value: Any) -> Any:
    """Numbers of other types, such as `Fraction` or NumPy's."""
    return int(value) if value == int(value) else float(value)


def _finish(module: types.ModuleType) -> None:
    """What the interpreter does on exit: wait for threads, and flush and close files."""
    for thread in threading.enumerate():
        if thread is not threading.current_thread() and not thread.daemon:
            thread.join()
    for stream in (sys.stdout, sys.__stdout__, sys.stderr):
        with contextlib.suppress(AttributeError, OSError, ValueError):
            stream.flush()  # type: ignore[union-attr]
    for name in ("stdin", "stdout", "stderr", "__stdin__", "__stdout__", "__stderr__"):
        setattr(sys, name, None)
    vars(module).clear()
    gc.collect()


def _account(error: BaseException) -> str:
    """No source line is quoted, since its comment would reach a judge."""
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_code.co_filename == FILE]
    return f"{type(error).__name__}: {error}" + (f" (line {lines[-1]})" if lines else "")
