"""SQLite and DuckDB files, which only sandboxed guests open."""

import signal
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, stop_after_delay
from tenacity.wait import wait_random

from tthe.domains.sql import disk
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

T = TypeVar("T")

HASHED_BYTES = 32 * 2**20
GRACE_SECONDS = 6
"""Longer than a guest waits for a lock, so that a locked file is not taken for a slow query."""
PATIENCE_SECONDS = 10
"""For how long another program may keep a file from being read."""
PASSING_SECONDS = 0.25
"""A log that is gone this soon is that of a writer that connects for each write."""
INSPECTION_SECONDS = 120


class DatabaseFiles:
    def __init__(self, place: Path, sandbox: Sandbox, options: SqlOptions) -> None:
        self._place, self._options = place, options
        self._paths = disk.discover(place)
        # No more than one a core, or a slow query could fail only because of its neighbours.
        width = min(QUERIES_AT_ONCE, CORES)
        self._pool = GuestPool(sandbox, Quota(memory_mb=options.query_memory_mb), width)
        self._hashes: dict[Path, tuple[tuple[int, int], str]] = {}
        self._admitted = self._admit()

    @cached_property
    def names(self) -> Sequence[str]:
        return list(self._paths)

    @cached_property
    def dialect(self) -> Dialect:
        order = {"job": "identify", "paths": list(map(str, self._paths.values()))}
        try:
            dialects: list[Dialect] = self._inspect(self._paths[self.names[0]], order)["dialects"]
        except _Unreadable as error:
            raise BadInput(str(error)) from None
        if not dialects:
            raise BadInput(f"`tasks.databases`: {self._place} is no SQLite or DuckDB database.")
        if len(dialects) > 1:
            raise BadInput(f"{self._place} holds both SQLite and DuckDB files. Use two folders.")
        return dialects[0]

    def run(self, name: str, queries: Sequence[str], fetch: Fetch) -> list[Result]:
        path = self._paths[name]
        before = disk.stamp(path)
        results = _patiently(lambda: self._results(path, queries, fetch))
        stamp = before if disk.stamp(path) == before else ""
        return [replace(result, stamp=stamp) for result in results]

    def version(self, name: str) -> list[Json]:
        """A small database is known by its bytes, so that copying it changes nothing."""
        path, parts = self._paths[name], list[Json]()
        for ending, status in disk.data_files(path).items():
            mark = status.st_size, status.st_mtime_ns
            parts.append(mark if ending or mark[0] > HASHED_BYTES else self._hash(path, mark))
        return parts

    def state(self, name: str) -> str:
        parts, file = self.version(name), self._paths[name].name
        if len(parts) == 1 and isinstance(parts[0], str):
            return f"{file} with SHA-256 {parts[0][:12]}"
        written = max((part[1] for part in parts if not isinstance(part, str)), default=0)
        return f"{file} as written at {datetime.fromtimestamp(written / 1e9, UTC):%F %T.%f} UTC"

    def close(self) -> None:
        self._pool.close()

    def _results(self, path: Path, queries: Sequence[str], fetch: Fetch) -> list[Result]:
        options, results = self._options, list[Result]()
        limits = {"seconds": options.query_seconds, "memory_mb": options.query_memory_mb}
        order = {**vars(fetch), **limits, "job": self.dialect, "queries": list(queries)}
        try:
            # The engine stops itself, except within one long step. Then the guest is ended.
            for reply in self._replies(path, order, 2 * options.query_seconds + GRACE_SECONDS):
                results.append(self._result(reply))
        except (TimeoutError, GuestEnded) as ending:
            if (place := len(results)) < len(queries):
                # The transaction ended with that query, so the others start again.
                others = [*queries[:place], *queries[place + 1 :]]
                results = self._results(path, others, fetch) if others else []
                results.insert(place, self._ended(path, ending))
        return results

    def _result(self, reply: Json) -> Result:
        if "limit" in reply:
            return over_limit(reply["limit"], self._options)
        return failure(reply["error"]) if "error" in reply else Result(**reply)

    def _ended(self, path: Path, ending: TimeoutError | GuestEnded) -> Result:
        if isinstance(ending, TimeoutError):
            return over_limit("time", self._options)
        if ending.status == "out_of_memory":
            return over_limit("memory", self._options)
        if ending.detail.startswith(f"signal {signal.SIGKILL.value} "):
            raise Outage(f"The process that queries {path} was killed.") from None
        return failure(f"the query ended the database engine ({ending})")

    def _hash(self, path: Path, mark: tuple[int, int]) -> str:
        known, content = self._hashes.get(path, (None, ""))
        if known != mark:
            content = self._inspect(path, {"job": "hash"})["hash"]
            self._hashes[path] = mark, content
        return content

    def _inspect(self, path: Path, order: Json) -> Json:
        try:
            return _patiently(lambda: list(self._replies(path, order, INSPECTION_SECONDS)))[0]
        except (TimeoutError, GuestEnded) as error:
            raise Outage(f"The sandbox failed to read {self._place}: {error!r}.") from None

    def _replies(self, path: Path, order: Json, seconds: float) -> Iterator[Json]:
        admitted = self._admit_anew(path)
        program = _program(admitted)
        if order["job"] != "identify" and self.dialect == "duckdb":
            program = replace(program, environment=self._duckdb)
        try:
            with self._pool.guest(program) as guest:
                guest.send({**order, "path": str(path), "logs": list(admitted[path])})
                while not (reply := guest.receive(seconds)).keys() & {"done", "fault"}:
                    yield reply
        except (BadInput, Outage) as error:
            # No guest starts once a file that it may read is gone.
            self._admitted = self._admit()
            if self._admitted == admitted:
                raise
            raise _Unreadable(f"Cannot read {path}: {error}") from None
        if "fault" in reply:
            raise _Unreadable(f"Cannot read {path}: {reply['fault']}.")
        # A container goes on seeing a log that has been deleted.
        if "-wal" in admitted[path] and disk.inodes(path) != admitted[path]:
            raise _Unreadable(f"Cannot read {path}: its log keeps being replaced.")

    def _admit_anew(self, path: Path) -> dict[Path, dict[str, int]]:
        """Guests may read the files that were there when they were admitted, and no newer ones."""
        deadline = time.monotonic() + PASSING_SECONDS
        while (found := disk.inodes(path)) != (admitted := self._admitted)[path]:
            if "" not in found:
                raise Outage(f"Cannot read {path}: it is gone.")
            if len(found) == 1 or time.monotonic() > deadline:
                self._admitted = admitted = {**admitted, path: found}
                break
            time.sleep(0.005)
        return admitted

    def _admit(self) -> dict[Path, dict[str, int]]:
        return {path: disk.inodes(path) for path in self._paths.values()}

    @cached_property
    def _duckdb(self) -> Environment:
        return Environment((f"duckdb=={version('duckdb')}", "pytz"))


class _Unreadable(Outage):
    """The file is locked, damaged, or changed under its reader."""


def _patiently(read: Callable[[], T]) -> T:
    stop = stop_after_attempt(3) & stop_after_delay(PATIENCE_SECONDS)
    retry = retry_if_exception_type(_Unreadable)
    return Retrying(stop=stop, wait=wait_random(0.01, 0.1), retry=retry, reraise=True)(read)


def _program(admitted: dict[Path, dict[str, int]]) -> Program:
    files = {f"{path}{end}": inode for path, own in admitted.items() for end, inode in own.items()}
    return Program(
        Path(__file__).with_name("guest.py"),
        readable=tuple(map(Path, files)),
        variables=(("DATABASE_FILES", digest(list(files.values()))),),
    )
