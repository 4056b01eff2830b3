"""Runs queries on database files, inside a sandbox. It imports nothing from tthe.

Each query gets a connection of its own, so none can leave anything behind for the next.
"""

from __future__ import annotations

import hashlib
import math
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from typing import Any

CELL_CHARACTERS = 10_000
COUNTED_ROWS = 100_000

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
    """The first rows and the count. With `order["whole"]`, also a hash of the set of all rows."""
    kept: list[list[Any]] = []
    hashes: set[bytes] = set()
    room, count = order["characters"], 0
    for row in rows:
        count += 1
        if count <= order["rows"] and room > 0:
            cells = [_displayed(value) for value in row]
            room -= len(repr(cells))
            if room > 0:
                kept.append(cells)
        if order["whole"]:
            spelled = repr([_comparable(value) for value in row]).encode()
            hashes.add(hashlib.blake2b(spelled, digest_size=16).digest())
        elif count > max(COUNTED_ROWS, order["rows"]):
            return {"columns": columns, "rows": kept, "row_count": None}
    result = {"columns": columns, "rows": kept, "row_count": count}
    if order["whole"]:
        key = hashlib.sha256(b"".join(sorted(hashes))).hexdigest()
        result.update(key=key, distinct_count=len(hashes))
    return result


def _comparable(value: Any) -> Any:
    """Equal values get one spelling: 1 equals 1.0, and neither equals '1'."""
    if isinstance(value, (float, Decimal, bool)):
        return int(value) if math.isfinite(value) and value == int(value) else float(value)
    if isinstance(value, (list, tuple)):
        return [_comparable(item) for item in value]
    if isinstance(value, dict):
        return {key: _comparable(item) for key, item in value.items()}
    return value


def _displayed(value: Any) -> Any:
    if isinstance(value, Decimal):
        value = _comparable(value)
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


def _connect(path: Path) -> sqlite3.Connection:
    """In WAL mode SQLite wants to create two files beside the database, which a guest cannot."""
    in_wal_mode = _header(path)[18:19] == b"\2"
    has_log, has_index = (Path(f"{path}-{part}").exists() for part in ("wal", "shm"))
    own_index = in_wal_mode and has_log and not has_index
    flags = "&immutable=1" if in_wal_mode and not has_log else "&vfs=unix-none" * own_index
    database = sqlite3.connect(f"{path.as_uri()}?mode=ro{flags}", uri=True, isolation_level=None)
    if own_index:
        database.execute("PRAGMA locking_mode = EXCLUSIVE")
    return database


def _on_sqlite(order: Any) -> dict[str, Any]:
    # Processor time, so that a busy machine does not turn a right answer into a wrong one.
    deadline = time.process_time() + order["seconds"]
    try:
        with closing(_connect(Path(order["path"]))) as database:
            database.executescript("PRAGMA query_only = ON; PRAGMA temp_store = MEMORY")
            database.text_factory = lambda raw: raw.decode(errors="surrogateescape")
            database.set_authorizer(_authorize)
            database.set_progress_handler(lambda: time.process_time() > deadline, 20_000)
            cursor = database.execute(order["query"])
            columns = [column[0] for column in cursor.description or ()]
            return summary(columns, _until(deadline, cursor), order)
    except (sqlite3.Error, sqlite3.Warning, ValueError) as error:
        if str(error) == "interrupted":
            return {"limit": "time"}
        return {"fault" if str(error) in _FILE_FAULTS else "error": str(error)}


def _until(deadline: float, rows: Iterable[Any]) -> Iterator[Any]:
    """Huge rows take long in few steps, and so would seldom reach the progress handler."""
    for count, row in enumerate(rows):
        if count % 16 == 15 and time.process_time() > deadline:
            raise sqlite3.OperationalError("interrupted")
        yield row


def _on_duckdb(order: Any) -> dict[str, Any]:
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
        return {"fault": str(error)}
    timer = threading.Timer(order["seconds"], database.interrupt)
    try:
        database.execute("SET TimeZone = 'UTC'; SET enable_external_access = false")
        database.execute("SET lock_configuration = true")
        timer.start()
        statements = database.extract_statements(order["query"])
        if [statement.type for statement in statements] != [duckdb.StatementType.SELECT]:
            return {"error": "only one query, which reads, can be run"}
        database.execute(order["query"])
        columns = [column[0] for column in database.description]
        return summary(columns, _fetched(database), order)
    except duckdb.OutOfMemoryException:
        return {"limit": "memory"}
    except (duckdb.Error, ValueError, OverflowError) as error:
        return {"limit": "time"} if timer.finished.is_set() else {"error": str(error)}
    finally:
        timer.cancel()
        database.close()


def _fetched(database: Any) -> Iterator[Any]:
    while rows := database.fetchmany(256):
        yield from rows


def _identify(order: Any) -> dict[str, Any]:
    headers = [_header(Path(path)) for path in order["paths"]]
    found = {
        "sqlite": any(header.startswith(b"SQLite format 3\0") for header in headers),
        "duckdb": any(header[8:12] == b"DUCK" for header in headers),
    }
    return {"dialects": [dialect for dialect in found if found[dialect]]}


def _hash(order: Any) -> dict[str, Any]:
    return {"hash": hashlib.sha256(Path(order["path"]).read_bytes()).hexdigest()}


def main(channel: Any) -> None:
    jobs = {"sqlite": _on_sqlite, "duckdb": _on_duckdb, "identify": _identify, "hash": _hash}
    while True:
        order = channel.receive()
        try:
            reply = jobs[order["job"]](order)
        except OSError as error:
            reply = {"fault": str(error)}
        channel.send(reply)
