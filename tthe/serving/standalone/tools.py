"""A standalone harness's tools. Each query has a read-only connection of its own."""

import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import closing
from functools import cache
from typing import Any

import duckdb
import psycopg

from tthe.domains.sql.databases import Fetch
from tthe.domains.sql.domain import MOST_ROWS
from tthe.domains.sql.guest import summary
from tthe.domains.sql.schema import Relation, named_tables, schema_text
from tthe.domains.text.search import Documents
from tthe.errors import Outage
from tthe.serving.standalone.context import HERE, settings
from tthe.util.values import head_and_tail


@cache
def documents() -> Documents:
    return Documents(settings()["documents"])


def text_tools(task: Any) -> list[Any]:
    def spec() -> Any:
        return settings()["spec"]

    has_documents = settings()["documents"] is not None
    return [spec, documents().search, documents().read] if has_documents else [spec]


def sqlite_tools(task: Any) -> list[Any]:
    def run(place: str, query: str, max_rows: int) -> dict[str, Any]:
        uri = f"{(HERE / place).as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True)) as database:
            database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
            database.text_factory = lambda raw: raw.decode(errors="replace")
            return fetched(database.cursor(), query, max_rows, database.interrupt)

    return sql_tools(task, run)


def duckdb_tools(task: Any) -> list[Any]:
    def run(place: str, query: str, max_rows: int) -> dict[str, Any]:
        config: Any = {"enable_external_access": False, "lock_configuration": True}
        config["allowed_configs"] = ["TimeZone"]
        with duckdb.connect(HERE / place, read_only=True, config=config) as database:
            database.execute("SET TimeZone = 'UTC'")
            return fetched(database, query, max_rows, database.interrupt)

    return sql_tools(task, run)


def postgres_tools(task: Any) -> list[Any]:
    def run(place: str, query: str, max_rows: int) -> dict[str, Any]:
        with closing(psycopg.connect(place)) as database:
            database.read_only = True
            # A named cursor takes one query alone, so none can end the read-only transaction.
            with database.cursor("harness") as cursor:
                return fetched(cursor, query, max_rows, database.cancel_safe)

    return sql_tools(task, run)


def fetched(cursor: Any, query: str, max_rows: int, interrupt: Callable[[], Any]) -> dict[str, Any]:
    seconds, began = settings()["query_seconds"], time.monotonic()
    timer = threading.Timer(seconds, interrupt)
    timer.start()
    try:
        cursor.execute(query)
        columns = [column[0] for column in cursor.description or ()]
        rows = (row for part in iter(lambda: cursor.fetchmany(256), []) for row in part)
        found = summary(columns, rows, vars(Fetch(min(max_rows, MOST_ROWS))))
        error = None if columns else "this is not a query"
    except Exception as problem:
        found = {"columns": [], "rows": [], "row_count": 0}
        is_late = time.monotonic() - began >= seconds
        error = f"the query ran for more than {seconds:g} s" if is_late else str(problem)
    finally:
        timer.cancel()
    truncated = len(found["rows"]) != found["row_count"]
    return {**found, "truncated": truncated, "error": error and head_and_tail(error, 1000)}


def sql_tools(task: Any, run: Callable[[str, str, int], Any]) -> list[Any]:
    databases, name = settings()["databases"], task.fields.get("db_id")
    if name not in databases and len(databases) > 1:
        raise ValueError(f"Give `db_id`, one of: {', '.join(databases)}.")
    database = databases.get(name) or next(iter(databases.values()))

    def schema(tables: list[str] | None = None) -> str:
        known = [Relation(**table) for table in database["tables"]]
        chosen = [table for wanted in tables or () for table in named_tables(known, wanted)]
        limit = settings()["schema_characters"]
        return schema_text(chosen or known, settings()["dialect"], task.prompt, limit)

    def sql(query: str, max_rows: int = 200) -> Any:
        try:
            return run(database["place"], query, max_rows)
        except Exception as error:
            raise Outage(f"The database cannot be opened: {error}") from error

    return [schema, sql]
