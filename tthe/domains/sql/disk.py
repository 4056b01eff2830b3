"""Finding database files, and watching them change without opening them.

Closing a file drops every lock that the process holds on it, and a program that embeds tthe may
have the same database open. So not even their headers are read here.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

from tthe.errors import BadInput
from tthe.util.values import digest

SUFFIXES = (".sqlite", ".sqlite3", ".db", ".duckdb")
SETTLED_SECONDS = 2
"""A commit shows some time after its bytes are written, and a file's clock may be this coarse."""


def discover(place: Path) -> dict[str, Path]:
    """One file, or a folder of `<db_id>/<db_id>.sqlite` or `<db_id>.sqlite`."""
    if not place.exists():
        raise BadInput(f"`tasks.databases`: {place} does not exist.")
    if not place.is_dir():
        return {place.stem: place.resolve()}
    nested = [file for file in place.glob("*/*") if file.stem == file.parent.name]
    paths: dict[str, Path] = {}
    for file in sorted([*place.glob("[!.]*"), *nested]):
        is_database = file.suffix.lower() in SUFFIXES and file.is_file()
        if is_database and paths.setdefault(file.stem, file.resolve()) != file.resolve():
            raise BadInput(f"{paths[file.stem]} and {file} are both the database `{file.stem}`.")
    if not paths:
        raise BadInput(f"`tasks.databases`: {place} holds no <db_id>/<db_id>.sqlite or .duckdb.")
    return paths


def data_files(path: Path) -> dict[str, os.stat_result]:
    """The database, and its write-ahead log if that holds anything, by their names' endings."""
    return {
        end: status for end, status in _found(path, "", "-wal", ".wal").items() if status.st_size
    }


def inodes(path: Path) -> dict[str, int]:
    """Of all that a reader must open. That includes a rollback journal that was left lying."""
    found = _found(path, "", "-wal", "-shm", ".wal", "-journal")
    return {e: status.st_ino for e, status in found.items() if e != "-journal" or _rests(status)}


def stamp(path: Path) -> str:
    """Equal stamps mean equal data. It is empty while the database is being written to."""
    found = data_files(path).values()
    marks = [(status.st_ino, status.st_size, status.st_mtime_ns) for status in found]
    return digest(marks) if all(map(_rests, found)) else ""


def _rests(status: os.stat_result) -> bool:
    return abs(time.time() - status.st_mtime) > SETTLED_SECONDS


def _found(path: Path, *endings: str) -> dict[str, os.stat_result]:
    found = {}
    for ending in endings:
        with suppress(FileNotFoundError):
            found[ending] = Path(f"{path}{ending}").stat()
    return found
