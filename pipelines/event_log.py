"""Dagster's SQLite event log, without a new engine for every statement."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import sqlalchemy
from dagster._core.storage.event_log.sqlite import sqlite_event_log as base
from sqlalchemy.pool import NullPool, StaticPool

TIMEOUT_SECONDS = 60


class EventLog(base.SqliteEventLogStorage):
    """The same files. Compiling each statement anew was half of the time that a run took."""

    def __init__(self, base_dir: str) -> None:
        self._engine = lru_cache(maxsize=8)(self._new_engine)
        super().__init__(base_dir)

    def _new_engine(self, shard: str) -> sqlalchemy.Engine:
        # The UI follows a run by its file's changes, which an open connection would hold back.
        engine = sqlalchemy.create_engine(
            self.conn_string_for_shard(shard),
            poolclass=StaticPool if shard == base.INDEX_SHARD_NAME else NullPool,
            connect_args={"timeout": TIMEOUT_SECONDS, "check_same_thread": False},
        )
        sqlalchemy.event.listen(engine, "connect", _sync_less)
        return engine

    @contextmanager
    def _connect(self, shard: str) -> Iterator[sqlalchemy.Connection]:
        with self._db_lock:
            engine = self._engine(shard)
            if shard not in self._initialized_dbs:
                self._initdb(engine)
                self._initialized_dbs.add(shard)
            with engine.begin() as connection:
                yield connection

    def dispose(self) -> None:
        self._engine(base.INDEX_SHARD_NAME).dispose()
        super().dispose()


def _sync_less(connection: Any, _: object) -> None:
    """A power cut may then lose the last events. Results are in the store, not here."""
    connection.execute("PRAGMA synchronous = NORMAL")
