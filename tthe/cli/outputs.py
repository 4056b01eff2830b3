"""Writing where `--out` and the like say, without costing the user a file.

A file may be replaced while it is as tthe left it. A receipt in the cache folder says how that was.
"""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from tthe.errors import BadInput
from tthe.home import receipt_of
from tthe.util.values import sha256

Force = Annotated[
    bool,
    typer.Option("--force", help="Replace a file that tthe did not write, or that was edited."),
]


@dataclass(frozen=True)
class OutputFile:
    """Made before the work, so that a refusal comes before anything is paid for."""

    path: Path
    force: bool = False
    is_ours: Callable[[bytes], bool] = lambda _: False
    """For a format that shows by itself that tthe wrote it and that nobody edited it."""

    def __post_init__(self) -> None:
        self._refuse_loss()

    def write(self, content: str | bytes) -> None:
        self._refuse_loss()
        _keep_receipt(self.path, {"": _write(self.path, content)})

    def _refuse_loss(self) -> None:
        if not self.path.exists():
            return
        if not self.path.is_file():
            raise BadInput(f"{self.path} is not a file. Name a file.")
        if self.force or not (held := self.path.read_bytes()):
            return
        if sha256(held) != _receipt(self.path).get("") and not self.is_ours(held):
            raise _refusal(self.path)


def write_folder(folder: Path, files: Mapping[str, str | bytes], force: bool = False) -> None:
    """Files that the last export wrote and this one lacks are removed, and no others."""
    if folder.exists() and not folder.is_dir():
        raise BadInput(f"{folder} is not a folder. Name a folder.")
    earlier = _receipt(folder)
    present = {name for name in {*files, *earlier} if (folder / name).is_file()}
    ours = {name for name in present if sha256((folder / name).read_bytes()) == earlier.get(name)}
    if not force:
        for name in sorted(present - ours):
            raise _refusal(folder / name)
        if not ours and folder.exists() and any(folder.iterdir()):
            raise _refusal(folder)
    written = {name: _write(folder / name, content) for name, content in files.items()}
    for name in ours - files.keys():
        (folder / name).unlink()
    _keep_receipt(folder, written)


def _refusal(path: Path) -> BadInput:
    return BadInput(
        f"{path} holds something that tthe did not write. Name another, or pass --force."
    )


def _write(path: Path, content: str | bytes) -> str:
    from tthe.runs.folders import write_whole

    write_whole(path, content)
    return sha256(path.read_bytes())


def _receipt(path: Path) -> dict[str, str]:
    try:
        return dict(json.loads(receipt_of(path).read_bytes()))
    except (OSError, ValueError):
        return {}


def _keep_receipt(path: Path, hashes: dict[str, str]) -> None:
    # Without one, the next write is refused, which loses nothing.
    with suppress(OSError):
        receipt_of(path).parent.mkdir(parents=True, exist_ok=True)
        receipt_of(path).write_text(json.dumps(hashes))
