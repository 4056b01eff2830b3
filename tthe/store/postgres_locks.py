"""Locks and running totals in PostgreSQL, for machines that share no disk.

A lock is an advisory lock of the process's one session. It ends with the connection, so there is
no lease to renew, and none that a busy holder could miss.
"""

import json
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager

import psycopg
from psycopg.conninfo import conninfo_to_dict

from tthe.errors import BadInput, Outage
from tthe.home import POSTGRES
from tthe.store.locks import Locks
from tthe.util.values import Json

# A machine that vanishes closes no socket. Each end gives up on the other after about 30 s.
SESSION = """
SET tcp_keepalives_idle = 15; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3;
SET tcp_user_timeout = '30s'; SET idle_in_transaction_session_timeout = '60s';
SET idle_session_timeout = 0; SET statement_timeout = 0
"""
CLIENT = {
    "connect_timeout": 30,
    "keepalives_idle": 15,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
    "application_name": "tthe",
}
TABLE = "CREATE TABLE IF NOT EXISTS tthe_ledger (account text PRIMARY KEY, totals text NOT NULL)"


class PostgresCoordination(Locks):
    poll_seconds = 0.1

    def __init__(self, url: str) -> None:
        self._session, self._turn = _connect(url), threading.RLock()
        weakref.finalize(self, self._session.close)
        super().__init__()
        with self.lock("set-up"):
            self._execute(TABLE)

    @contextmanager
    def ledger(self, account: str) -> Iterator[dict[str, Json]]:
        # On the locks' own session, so that a process that has lost them can spend nothing.
        with self._server(), self._session.transaction():
            select = "SELECT totals FROM tthe_ledger WHERE account = %s FOR UPDATE"
            while (before := self._execute(select, account)) is None:
                insert = "INSERT INTO tthe_ledger VALUES (%s, '{}') ON CONFLICT DO NOTHING"
                self._execute(insert, account)
            totals = json.loads(before)
            yield totals
            if (after := json.dumps(totals)) != before:
                update = "UPDATE tthe_ledger SET totals = %s WHERE account = %s"
                self._execute(update, after, account)

    def _acquire(self, number: int) -> bool:
        return bool(self._execute("SELECT pg_try_advisory_lock(%s)", number))

    def _free(self, number: int) -> None:
        if self.is_open:
            self._execute("SELECT pg_advisory_unlock(%s)", number)

    def _execute(self, statement: str, *values: object) -> Json:
        """The first value of the result, if there is one."""
        with self._server():
            cursor = self._session.execute(statement, values or None)
            row = cursor.fetchone() if cursor.description else None
        return row[0] if row else None

    @contextmanager
    def _server(self) -> Iterator[None]:
        try:
            with self._turn:
                yield
        except psycopg.Error as error:
            self.is_open = not self._session.closed
            raise Outage(f"Cannot keep locks and totals at ${POSTGRES}: {_said(error)}.") from None


def _connect(url: str) -> psycopg.Connection:
    try:
        settings = conninfo_to_dict(url)
    except psycopg.Error:
        settings = {}
    # A misread URL's parts would be quoted in an error, and the password with them.
    if not settings or url.count("@") > 1 or "@" in str(settings.get("dbname")):
        raise BadInput(f"${POSTGRES} is no valid URL. Percent-encode any @ / ? % in its password.")
    try:
        session = psycopg.connect(url, autocommit=True, **CLIENT)  # type: ignore[arg-type]
        session.execute(SESSION)
    except psycopg.Error as error:
        is_refusal = any(word in str(error) for word in ("password", "does not exist", "pg_hba"))
        kind = BadInput if is_refusal else Outage
        raise kind(f"Cannot connect to ${POSTGRES}: {_said(error)}.") from None
    return session


def _said(error: psycopg.Error) -> str:
    return str(error).partition("\n")[0].rstrip(".")
