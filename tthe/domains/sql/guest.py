"""Runs queries on database files, inside a sandbox. It imports nothing from tthe.

Each order gets a connection of its own, so none can leave anything behind for the next. Its
replies are one for each query, and then `done`, or else a `fault` that voids them.
"""

from __future__ import annotations

import errno
import fcntl
import hashlib
import math
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from typing import Any, BinaryIO

CELL_CHARACTERS = 10_000
COUNTED_ROWS = 100_000
LOCK_SECONDS = 2
SHARED_BYTES, SHARED_START = 510, 2**30 + 2  # Where SQLite's readers lock a database file.

# Virtual tables prepare writes that they never run. The read-only connection refuses real ones.
_ACTIONS = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_INSERT,
    sqlite3.SQLITE_UPDATE,
    sqlite3.SQLITE_DELETE,
    33,  # SQLITE_RECURSIVE
}
_PRAGMAS = {
    *("table_info", "table_xinfo", "table_list", "foreign_key_list"),
    *("index_list", "index_info", "index_xinfo", "data_version"),
}
_FORBIDDEN_FUNCTIONS = {"load_extension", "fts3_tokenizer"}
_FILE_FAULTS = {
    "database is locked",
    "unable to open database file",
    "disk I/O error",
    "database disk image is malformed",
    "file is not a database",
}


def summary(columns: Sequence[str], rows: Iterable[Sequence[Any]], order: Any) -> dict[str, Any]:
    """The first rows and the count. With `order["match"]`, also a key made from all rows."""
    kept: list[list[Any]] = []
    keyed = _Keyed(len(columns), order) if order["match"] else None
    room, count = order["characters"], 0
    for row in rows:
        count += 1
        if count <= order["rows"] and room > 0:
            cells = [displayed(value) for value in row]
            room -= len(repr(cells))
            if room > 0:
                kept.append(cells)
        if keyed:
            keyed.add(row)
        elif count > max(COUNTED_ROWS, order["rows"]):
            return {"columns": columns, "rows": kept, "row_count": None}
    return {"columns": columns, "rows": kept, "row_count": count, **(keyed.end() if keyed else {})}


class _Keyed:
    """Hashes the set of rows for `bird`, and for `meaning` each column from top to bottom."""

    def __init__(self, width: int, order: Any) -> None:
        self._by_set, self._wanted = order["match"] == "bird", order["values"] // max(width, 1)
        self._rows: set[bytes] = set()
        self._columns = [hashlib.blake2b() for _ in range(width)]
        self._values: list[list[Any]] = []

    def add(self, row: Sequence[Any]) -> None:
        values = list(map(_exact if self._by_set else _rounded, row))
        self._rows.add(hashlib.blake2b(repr(values).encode(), digest_size=16).digest())
        if self._by_set:
            return
        for place, value in enumerate(values):
            self._columns[place].update(f"{value!r},".encode())
        if len(self._values) < self._wanted:
            self._values.append(values)

    def end(self) -> dict[str, Any]:
        by_set = self._by_set or not self._rows
        parts = self._rows if by_set else [column.digest() for column in self._columns]
        key = hashlib.sha256(b"".join(sorted(parts))).hexdigest()
        return {"key": key, "distinct_count": len(self._rows), "values": self._values}


def _exact(value: Any) -> Any:
    """Equal values get one spelling: 1 equals 1.0, and neither equals '1'."""
    if isinstance(value, (float, Decimal, bool)):
        return int(value) if math.isfinite(value) and value == int(value) else float(value)
    if isinstance(value, (list, tuple)):
        return [_exact(item) for item in value]
    if isinstance(value, dict):
        return {key: _exact(item) for key, item in value.items()}
    return value


def _rounded(value: Any) -> Any:
    """None, a number of ten digits unless it is whole, or a short text. Grades see only this."""
    if value is None or isinstance(value, int):
        return None if value is None else int(value)
    if isinstance(value, (float, Decimal)) and math.isfinite(value):
        # A very large float is whole by accident.
        if value == int(value) and (isinstance(value, Decimal) or abs(value) < 1e13):
            return int(value)
        # The nudge keeps short decimals, which data is full of, off the edge between two roundings.
        number = float(f"{float(value) * (1 + 1.6e-11):.10g}")
        return int(number) if abs(number) < 1e8 and number == int(number) else number
    if isinstance(value, (list, tuple)):
        value = [_rounded(item) for item in value]
    elif isinstance(value, dict):
        value = sorted((str(key), repr(_rounded(item))) for key, item in value.items())
    text = str(value)
    if len(text) < 16 and text.isascii() and text.isprintable():
        return text
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).hexdigest()


def displayed(value: Any) -> Any:
    if isinstance(value, Decimal):
        value = _exact(value)
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    text = f"x'{value[:CELL_CHARACTERS].hex()}'" if isinstance(value, bytes) else str(value)
    if len(text) > CELL_CHARACTERS:
        text = text[:CELL_CHARACTERS] + "..."
    return text.encode(errors="surrogateescape").decode(errors="replace")


def _authorize(action: int, first: str | None, second: str | None, *_: object) -> int:
    if action == sqlite3.SQLITE_PRAGMA:
        allowed = str(first).lower() in _PRAGMAS
    elif action == 31:  # SQLITE_FUNCTION
        allowed = str(second).lower() not in _FORBIDDEN_FUNCTIONS
    else:
        allowed = action in _ACTIONS
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


def _header(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(20)


def _on_sqlite(order: Any) -> Iterator[dict[str, Any]]:
    """In WAL mode SQLite wants to create two files beside the database, which a guest cannot.

    Without them it reads with no lock of its own, so the file must be seen to stay as it is.
    """
    path, logs = Path(order["path"]), order["logs"]
    with path.open("rb") as file:
        unlocked = file.read(20)[18:19] == b"\2" and not {"-wal", "-shm"} <= set(logs)
        flags = ("&vfs=unix-none" if "-wal" in logs else "&immutable=1") if unlocked else ""
        if "immutable" in flags:
            _lock_as_a_reader(file)
        before, uri = path.stat().st_mtime_ns, f"{path.as_uri()}?mode=ro{flags}"
        with closing(
            sqlite3.connect(uri, LOCK_SECONDS, isolation_level=None, uri=True)
        ) as database:
            database.executescript(
                "PRAGMA locking_mode = EXCLUSIVE;" * ("unix-none" in flags)
                + "PRAGMA query_only = ON; PRAGMA temp_store = MEMORY; BEGIN; PRAGMA schema_version"
            )
            database.text_factory = lambda raw: raw.decode(errors="surrogateescape")
            database.set_authorizer(_authorize)
            for query in order["queries"]:
                yield _ask_sqlite(database, query, order)
        if unlocked and path.stat().st_mtime_ns != before:
            raise OSError("it keeps changing while it is read")


def _lock_as_a_reader(file: BinaryIO) -> None:
    """A writer that comes and goes meanwhile then leaves its rows in the log, not in this file."""
    try:
        fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB, SHARED_BYTES, SHARED_START)
    except OSError as error:
        # Any other error is that of a file system without locks.
        if error.errno in (errno.EAGAIN, errno.EACCES):
            raise OSError("database is locked") from None


def _ask_sqlite(database: sqlite3.Connection, query: str, order: Any) -> dict[str, Any]:
    # Processor time, so that a busy machine does not turn a right answer into a wrong one.
    deadline = time.process_time() + order["seconds"]
    database.set_progress_handler(lambda: time.process_time() > deadline, 20_000)
    try:
        with closing(database.execute(query)) as cursor:
            columns = [column[0] for column in cursor.description or ()]
            return summary(columns, _until(deadline, cursor), order)
    except (sqlite3.Error, sqlite3.Warning, ValueError) as error:
        if str(error) in _FILE_FAULTS:
            raise
        return {"limit": "time"} if str(error) == "interrupted" else {"error": str(error)}


def _until(deadline: float, rows: Iterable[Any]) -> Iterator[Any]:
    """Huge rows take long in few steps, and so would seldom reach the progress handler."""
    for count, row in enumerate(rows):
        if count % 16 == 15 and time.process_time() > deadline:
            raise sqlite3.OperationalError("interrupted")
        yield row


def _on_duckdb(order: Any) -> Iterator[dict[str, Any]]:
    """No other process can write to the file while it is open."""
    import duckdb

    # One thread gives the same order of rows, and the same sums of floats, every time.
    config: dict[str, Any] = {
        "threads": 1,
        "memory_limit": f"{order['memory_mb'] * 3 // 4}MiB",
        "temp_directory": "",
        "autoload_known_extensions": False,
        "autoinstall_known_extensions": False,
    }
    try:
        database = duckdb.connect(order["path"], read_only=True, config=config)
    except duckdb.Error as error:
        raise OSError(str(error)) from None
    with database:
        database.execute("SET TimeZone = 'UTC'; SET enable_external_access = false")
        database.execute("SET lock_configuration = true")
        for query in order["queries"]:
            yield _ask_duckdb(database, query, order)


def _ask_duckdb(database: Any, query: str, order: Any) -> dict[str, Any]:
    import duckdb

    deadline = time.monotonic() + order["seconds"]
    timer = threading.Timer(order["seconds"], database.interrupt)
    try:
        timer.start()
        statements = database.extract_statements(query)
        if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
            return {"error": "only one query, which reads, can be run"}
        database.execute(query)
        columns = [column[0] for column in database.description]
        return summary(columns, _fetched(database), order)
    except duckdb.OutOfMemoryException:
        return {"limit": "memory"}
    except (duckdb.Error, ValueError, OverflowError) as error:
        return {"limit": "time"} if time.monotonic() >= deadline else {"error": str(error)}
    finally:
        timer.cancel()


def _fetched(database: Any) -> Iterator[Any]:
    while rows := database.fetchmany(256):
        yield from rows


def _identify(order: Any) -> Iterator[dict[str, Any]]:
    headers = [_header(Path(path)) for path in order["paths"]]
    found = {
        "sqlite": any(header.startswith(b"SQLite format 3\0") for header in headers),
        "duckdb": any(header[8:12] == b"DUCK" for header in headers),
    }
    yield {"dialects": [dialect for dialect in found if found[dialect]]}


def _hash(order: Any) -> Iterator[dict[str, Any]]:
    yield {"hash": hashlib.sha256(Path(order["path"]).read_bytes()).hexdigest()}


def main(channel: Any) -> None:
    jobs = {"sqlite": _on_sqlite, "duckdb": _on_duckdb, "identify": _identify, "hash": _hash}
    while True:
        order = channel.receive()
        try:
            for reply in jobs[order["job"]](order):
                channel.send(reply)
        except (OSError, sqlite3.Error) as error:
            channel.send({"fault": str(error)})
        else:
            channel.send({"done": True})
