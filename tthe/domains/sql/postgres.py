"""A PostgreSQL database. The server confines queries: to reading, in time, and by the role."""

import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.string import TextLoader

from tthe.domains.sql.databases import (
    QUERIES_AT_ONCE,
    Dialect,
    Fetch,
    Result,
    SqlOptions,
    failure,
    over_limit,
)
from tthe.domains.sql.guest import summary
from tthe.domains.sql.text import is_query, without_comments
from tthe.errors import BadInput, Outage
from tthe.util.clock import a_turn_at
from tthe.util.templates import render
from tthe.util.values import Json

CONNECT_SECONDS = 10
ROW_BYTES = 8 * 2**20
BYTES_PER_HASH = 150

# Any role may call these. They change settings, reach other sessions, or run SQL given as text.
_FORBIDDEN = re.compile(
    r"\b(set_config|pg_(terminate|cancel)_backend|pg_(try_)?advisory\w*|pg_notify"
    r"|pg_logical_emit_message|lo_(creat|create|from_bytea|put|unlink|open)"
    r'|(query|cursor)_to_xml\w*|ts_stat|ts_rewrite)\b|\bu&"',
    re.IGNORECASE,
)
# One worker, from the table's start: the same order of rows and the same sums of floats each time.
_BEGIN = """
    BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
    SET LOCAL standard_conforming_strings = on;
    SET LOCAL max_parallel_workers_per_gather = 0;
    SET LOCAL synchronize_seqscans = off"""
_SNAPSHOT = """
    SELECT txid_snapshot_xmax(s) - 1, (SELECT count(*) FROM txid_snapshot_xip(s))
    FROM txid_current_snapshot() AS s"""
_OVERSIZED = "a row is too large"
_REFUSED_LOGIN = re.compile(r"password|authentication|does not exist|pg_hba|permission denied")
# Lost connections, a server that is full or shutting down, locks and conflicts, system errors.
_SERVER_FAULTS = ("08", "40", "53", "55P03", "57P", "58")

Connection = psycopg.Connection[Any]


class PostgresDatabase:
    dialect: Dialect = "postgres"

    def __init__(self, url: str, options: SqlOptions, experiment_name: str) -> None:
        self.names = [_checked_name(url)]
        self._url, self._options, self._experiment_name = url, options, experiment_name
        self._turns = threading.Semaphore(QUERIES_AT_ONCE)

    def run(self, name: str, queries: Sequence[str], fetch: Fetch) -> list[Result]:
        if self._privileges:
            raise BadInput(
                "The PostgreSQL role could read the server's files or change it: "
                f"{'; '.join(self._privileges[:5])}. Connect as a role that has only SELECT."
            )
        milliseconds = max(1, round(self._options.query_seconds * 1000))
        with a_turn_at(self._turns), self._connection() as connection:
            connection.execute(_BEGIN)
            stamp = _snapshot(connection)
            connection.execute(f"SET LOCAL statement_timeout = {milliseconds}; SAVEPOINT start")
            results: list[Result] = []
            for query in queries:
                if results:
                    # A query that fails, or is not read to its end, aborts the transaction.
                    connection.execute("ROLLBACK TO start")
                results.append(replace(self._attempt(connection, query, fetch), stamp=stamp))
            return results

    def version(self, name: str) -> Json:
        """A server's data may never rest, so tool results are kept per experiment."""
        return [name, self._experiment_name]

    def state(self, name: str) -> str:
        with a_turn_at(self._turns), self._connection() as connection:
            return f"{name} {_snapshot(connection)}"

    def close(self) -> None:
        """No connection outlives its queries, so neither does anything that a query sets."""

    @cached_property
    def _privileges(self) -> list[str]:
        with self._connection() as connection:
            found = connection.execute(render("domains/sql/catalog/postgres_privileges.sql"))
            return [reason for _, reason in found]

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        try:
            connection = psycopg.connect(
                self._url,
                connect_timeout=CONNECT_SECONDS,
                autocommit=True,
                prepare_threshold=None,
                client_encoding="utf8",
            )
        except psycopg.Error as error:
            reason = " ".join(str(error).split())
            if _REFUSED_LOGIN.search(reason):
                raise BadInput(f"Cannot log in to PostgreSQL (see PGPASSWORD): {reason}") from None
            raise Outage(f"Cannot reach PostgreSQL: {reason}") from None
        # These have values, such as `infinity`, that Python's types lack.
        for kind in ("date", "time", "timetz", "timestamp", "timestamptz", "interval"):
            connection.adapters.register_loader(kind, TextLoader)
        try:
            with closing(connection):
                yield connection
        except psycopg.Error as error:
            raise Outage(f"PostgreSQL failed: {error}") from None

    def _attempt(self, connection: Connection, query: str, fetch: Fetch) -> Result:
        bare = without_comments(query, self.dialect)
        if "\0" in query or not is_query(bare):
            return failure("only one query, which reads, can be run")
        if forbidden := _FORBIDDEN.search(bare):
            return failure(f"{forbidden[0]} is not allowed")
        try:
            return self._result(connection, bare.rstrip("; \t\r\n"), fetch)
        except MemoryError:
            return over_limit("memory", self._options)
        except (psycopg.Error, UnicodeError) as error:
            return self._failure(error, connection)

    def _result(self, connection: Connection, query: str, fetch: Fetch) -> Result:
        columns = _columns(connection, query)
        # Rows arrive in this process, so the server must refuse a huge one before sending it.
        size = 'octet_length("tthe row"::text)'
        bounded = (
            f'SELECT * FROM (SELECT * FROM ({query}\n) AS answer OFFSET 0) AS "tthe row" WHERE '
            f"CASE WHEN {size} < {ROW_BYTES} THEN true ELSE ('{_OVERSIZED}' || {size})::boolean END"
        )
        with closing(connection.cursor().stream(bounded.encode())) as rows:  # type: ignore[type-var]
            return Result(**summary(columns, self._within_memory(rows), vars(fetch)))

    def _within_memory(self, rows: Iterator[Any]) -> Iterator[Any]:
        most = self._options.query_memory_mb * 2**20 // BYTES_PER_HASH
        for count, row in enumerate(rows):
            if count > most:
                raise MemoryError
            yield row

    def _failure(self, error: Exception, connection: Connection) -> Result:
        state = getattr(error, "sqlstate", None) or ""
        if connection.broken or state.startswith(_SERVER_FAULTS):
            raise Outage(f"PostgreSQL failed: {error}") from None
        if isinstance(error, psycopg.errors.QueryCanceled):
            return over_limit("time", self._options)
        if not isinstance(error, psycopg.Error) or not state:
            return failure(str(error))
        message = " ".join(filter(None, [error.diag.message_primary, error.diag.message_hint]))
        return failure(f"{_OVERSIZED} (over 8 MB)" if _OVERSIZED in message else message)


def _snapshot(connection: Connection) -> str:
    """Two snapshots that reach equally far can differ only in how many are still open."""
    last, unfinished = connection.execute(_SNAPSHOT).fetchall()[0]
    return f"after transaction {last}" + f" less {unfinished} unfinished" * bool(unfinished)


def _columns(connection: Connection, query: str) -> list[str]:
    """Preparing the query by itself also shows that it is exactly one statement."""
    prepared = connection.pgconn.prepare(b"", query.encode())
    if prepared.status != psycopg.pq.ExecStatus.COMMAND_OK:
        raise psycopg.errors.error_from_result(prepared)
    described = connection.pgconn.describe_prepared(b"")
    return [(described.fname(index) or b"").decode() for index in range(described.nfields)]


def _checked_name(url: str) -> str:
    """No message repeats the URL, which may hold a password."""
    if not url.startswith(("postgresql://", "postgres://")):
        raise BadInput("`tasks.databases` must be a folder, a file or a postgresql:// URL.")
    try:
        parts = conninfo_to_dict(url)
    except psycopg.Error:
        raise BadInput("`tasks.databases` must read postgresql://user@host:port/name.") from None
    if any("password" in key for key in parts) or re.match(r"\w+://[^@?]*:[^@?]*@", url):
        raise BadInput("Take the password out of `tasks.databases`, and set PGPASSWORD instead.")
    return str(parts.get("dbname") or "postgres")
