"""A standalone harness's tools. Each query has a read-only connection of its own."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache
from itertools import islice
from typing import Any

import duckdb
import psycopg

from tthe.domains.sql.guest import COUNTED_ROWS, displayed
from tthe.domains.sql.schema import Relation, schema_text
from tthe.domains.text.search import Documents
from tthe.serving.standalone.context import HERE, settings

MOST_ROWS = 10_000


@cache
def documents() -> Documents:
    return Documents(settings()["documents"])


def text_tools(task: Any) -> dict[str, Any]:
    tools: dict[str, Any] = {"spec": lambda: settings()["spec"]}
    if settings()["documents"] is not None:
        tools |= {"search": documents().search, "read": documents().read}
    return tools


@contextmanager
def in_time(interrupt: Callable[[], object]) -> Iterator[None]:
    timer = threading.Timer(settings()["query_seconds"], interrupt)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def sqlite_tools(task: Any) -> dict[str, Any]:
    def run(place: str, query: str, max_rows: int) -> dict[str, Any]:
        uri = f"{(HERE / place).as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True)) as database, in_time(database.interrupt):
            database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
            database.text_factory = lambda raw: raw.decode(errors="replace")
            return fetched(lambda: database.execute(query), max_rows, sqlite3.Error)

    return sql_tools(task, run)


def duckdb_tools(task: Any) -> dict[str, Any]:
    def run(place: str, query: str, max_rows: int) -> dict[str, Any]:
        config: Any = {"enable_external_access": False, "lock_configuration": True}
        config["allowed_configs"] = ["TimeZone"]
        database = duckdb.connect(HERE / place, read_only=True, config=config)
        with database, in_time(database.interrupt):
            database.execute("SET TimeZone = 'UTC'")
            return fetched(lambda: database.execute(query), max_rows, duckdb.Error)

    return sql_tools(task, run)


def postgres_tools(task: Any) -> dict[str, Any]:
    def run(place: str, query: Any, max_rows: int) -> dict[str, Any]:
        with closing(psycopg.connect(place)) as database, in_time(database.cancel_safe):
            database.read_only = True
            # A named cursor takes one query alone, so none can end the read-only transaction.
            with database.cursor("harness") as cursor:
                return fetched(lambda: cursor.execute(query), max_rows, psycopg.Error)

    return sql_tools(task, run)


def fetched(execute: Callable[[], Any], max_rows: int, errors: type[Exception]) -> dict[str, Any]:
    try:
        cursor = execute()
        columns = [column[0] for column in cursor.description or ()]
        every = (row for part in iter(lambda: cursor.fetchmany(1000), []) for row in part)
        first = islice(every, max(0, min(max_rows, MOST_ROWS)))
        rows = [list(map(displayed, row)) for row in first]
        count = len(rows) + sum(1 for _ in islice(every, COUNTED_ROWS + 1 - len(rows)))
        error = None if columns else "this is not a query"
    except errors as problem:
        columns, rows, count, error = [], [], 0, str(problem)
    counts = {"row_count": None if count > COUNTED_ROWS else count, "truncated": count > len(rows)}
    return {"columns": columns, "rows": rows, **counts, "error": error}


def sql_tools(task: Any, run: Callable[[str, str, int], Any]) -> dict[str, Any]:
    databases, name = settings()["databases"], task.fields.get("db_id")
    if name not in databases and len(databases) > 1:
        raise ValueError(f"Give `db_id`, one of: {', '.join(databases)}.")
    database = databases.get(name) or next(iter(databases.values()))

    def schema(tables: list[str] | None = None) -> str:
        known = [Relation(**table) for table in database["tables"]]
        chosen = [table for wanted in tables or () for table in named(known, wanted)]
        limit = settings()["schema_characters"]
        return schema_text(chosen or known, settings()["dialect"], task.prompt, limit)

    def sql(query: str, max_rows: int = 200) -> Any:
        return run(database["place"], query, max_rows)

    return {"schema": schema, "sql": sql}


def named(tables: list[Relation], name: str) -> list[Relation]:
    wanted = name.replace('"', "").casefold()
    spelled = ((t, {t.name.casefold(), t.reference.replace('"', "").casefold()}) for t in tables)
    if found := [table for table, spellings in spelled if wanted in spellings]:
        return found
    raise ValueError(f"schema: there is no table `{name}`")
