"""Folders that other programs write to and read from while we do."""

import os
import secrets
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tthe.domains.base import Domain
from tthe.errors import BadInput
from tthe.util.values import digest

PROBLEMS = ".problems.txt"
NOT_DATA = (PROBLEMS, ".tmp", ".part", ".partial", ".crdownload", "~", "-journal", "Thumbs.db")


@dataclass(frozen=True)
class Sighting:
    """A file as it was at one moment."""

    path: Path
    size: int
    changed_ns: int
    """Unlike the time of modification, no copying tool can set it."""

    @classmethod
    def of(cls, path: Path) -> "Sighting":
        status = path.stat()
        return cls(path, status.st_size, status.st_ctime_ns)

    @property
    def key(self) -> str:
        return digest(self.path.name, self.size, self.changed_ns)

    @property
    def quiet_seconds(self) -> float:
        return abs(time.time() - self.changed_ns / 1e9)


def sightings(place: Path) -> Iterator[Sighting]:
    """`place` or the files in it, by name, without hidden and temporary ones."""
    for path in sorted(place.iterdir()) if place.is_dir() else [place]:
        ignored = path.name.startswith((".", "~$")) or path.name.endswith(NOT_DATA)
        with suppress(FileNotFoundError):
            if path.is_file() and (path == place or not ignored):
                yield Sighting.of(path)


def write_whole(path: Path, content: str | bytes) -> None:
    """A reader finds the old file or the new one, never a part."""
    partial = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as file:
            file.write(content.encode(errors="replace") if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        with suppress(OSError):
            partial.unlink()
        raise BadInput(f"Cannot write {path}: {error.strerror}.") from None


def has_task_rows(domain: Domain) -> bool:
    """A stream that only the inbox feeds starts from a task file with no rows."""
    return next(iter(domain.records()), None) is not None
