"""SQLite and DuckDB files, which only sandboxed guests open.

Not even their headers are read here: closing a file drops every lock that the process holds on it,
and a program that embeds tthe may have the same database open.
"""

import os
import signal
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

from tthe.domains.sql.databases import (
    QUERIES_AT_ONCE,
    Dialect,
    Fetch,
    Result,
    SqlOptions,
    failure,
    over_limit,
)
from tthe.domains.sql.pool import GuestPool
from tthe.errors import BadInput, Outage
from tthe.sandboxes.base import Environment, GuestEnded, Program, Quota, Sandbox
from tthe.util.concurrency import CORES
from tthe.util.values import Json, digest

SUFFIXES = (".sqlite", ".sqlite3", ".db", ".duckdb")
HASHED_BYTES = 32 * 2**20
GRACE_SECONDS = 6
"""Longer than SQLite waits for a lock, so that a locked file is not taken for a slow query."""
INSPECTION_SECONDS = 120


class DatabaseFiles:
    def __init__(self, place: Path, sandbox: Sandbox, options: SqlOptions) -> None:
        self._place, self._options = place, options
        self._paths = _discover(place)
        # No more than one a core, or a slow query could fail only because of its neighbours.
        width = min(QUERIES_AT_ONCE, CORES)
        self._pool = GuestPool(sandbox, Quota(memory_mb=options.query_memory_mb), width)
        self._hashes: dict[Path, tuple[tuple[int, int], str]] = {}
        self._admit_files()

    @cached_property
    def names(self) -> Sequence[str]:
        return list(self._paths)

    @cached_property
    def dialect(self) -> Dialect:
        order = {"job": "identify", "paths": list(map(str, self._paths.values()))}
        try:
            dialects: list[Dialect] = self._inspect(self._program, order)["dialects"]
        except _Unreadable as error:
            raise BadInput(str(error)) from None
        if not dialects:
            raise BadInput(f"`tasks.databases`: {self._place} is no SQLite or DuckDB database.")
        if len(dialects) > 1:
            raise BadInput(f"{self._place} holds both SQLite and DuckDB files. Use two folders.")
        return dialects[0]

    def run(self, name: str, query: str, fetch: Fetch) -> Result:
        path, options = self._paths[name], self._options
        order = {
            **vars(fetch),
            "job": self.dialect,
            "path": str(path),
            "query": query,
            "seconds": options.query_seconds,
            "memory_mb": options.query_memory_mb,
        }
        # The engine stops itself, except within one long step. Then the guest is ended.
        seconds = 2 * options.query_seconds + GRACE_SECONDS
        try:
            reply = self._ask(self._program_for(path), order, seconds)
        except TimeoutError:
            return over_limit("time", options)
        except GuestEnded as ending:
            if ending.status == "out_of_memory":
                return over_limit("memory", options)
            if ending.detail.startswith(f"signal {signal.SIGKILL.value} "):
                raise Outage(f"The process that queries {path} was killed.") from None
            return failure(f"the query ended the database engine ({ending})")
        if "limit" in reply:
            return over_limit(reply["limit"], options)
        return failure(reply["error"]) if "error" in reply else Result(**reply)

    def version(self, name: str) -> Json:
        path = self._paths[name]
        return [
            self._content(path, file, status)
            for file, status in _parts(path).items()
            if status.st_size and not file.name.endswith("-shm")
        ]

    def close(self) -> None:
        self._pool.close()

    def _content(self, path: Path, file: Path, status: os.stat_result) -> Json:
        """A small database is known by its bytes, so that copying it changes nothing."""
        key = status.st_size, status.st_mtime_ns
        if status.st_size > HASHED_BYTES or file != path:
            return key
        known, content = self._hashes.get(file, (None, ""))
        if known != key:
            order = {"job": "hash", "path": str(file)}
            content = self._inspect(self._program_for(path), order)["hash"]
            self._hashes[file] = key, content
        return content

    def _inspect(self, program: Program, order: Json) -> Json:
        try:
            return self._ask(program, order, INSPECTION_SECONDS)
        except (TimeoutError, GuestEnded) as error:
            raise Outage(f"The sandbox failed to read {self._place}: {error!r}.") from None

    def _ask(self, program: Program, order: Json, seconds: float) -> Json:
        reply = self._pool.ask(program, order, seconds)
        if "fault" in reply:
            raise _Unreadable(f"Cannot read {order.get('path', self._place)}: {reply['fault']}.")
        return reply

    def _program_for(self, path: Path) -> Program:
        """Guests may read the files that were there when they were admitted, and no newer ones."""
        if _inodes(path) != self._admitted[path]:
            self._admit_files()
        if self.dialect == "sqlite":
            return self._program
        return replace(self._program, environment=self._duckdb)

    @cached_property
    def _duckdb(self) -> Environment:
        return Environment((f"duckdb=={version('duckdb')}", "pytz"))

    def _admit_files(self) -> None:
        admitted = {path: _inodes(path) for path in self._paths.values()}
        files = {file: inode for parts in admitted.values() for file, inode in parts.items()}
        self._program = Program(
            Path(__file__).with_name("guest.py"),
            readable=tuple(files),
            variables=(("DATABASE_FILES", digest(list(files.values()))),),
        )
        self._admitted = admitted


class _Unreadable(Outage):
    """The file is locked, damaged or gone."""


def _discover(place: Path) -> dict[str, Path]:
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


def _parts(path: Path) -> dict[Path, os.stat_result]:
    """A database file, and the write-ahead logs beside it."""
    parts = {}
    for file in (path, *(Path(f"{path}{ending}") for ending in ("-wal", "-shm", ".wal"))):
        with suppress(FileNotFoundError):
            parts[file] = file.stat()
    return parts


def _inodes(path: Path) -> dict[Path, int]:
    return {file: status.st_ino for file, status in _parts(path).items()}
