"""Locks and running totals, which change and so live outside the store."""

import fcntl
import json
import secrets
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Protocol

from tthe.errors import BadInput, Outage
from tthe.home import Home
from tthe.values import Json, sha256

POLL_SECONDS = 0.02


class Coordination(Protocol):
    """Shared by all threads and processes of a home. A process that dies holds nothing."""

    holder: str
    """Names this process in a ledger."""

    def is_alive(self, holder: str) -> bool: ...

    def exclusive(self, name: str) -> AbstractContextManager[None]:
        """Hold `name`. Raises `BadInput` if it is already held."""

    def lock(self, name: str) -> AbstractContextManager[None]:
        """Hold `name`, waiting for it if need be."""

    def ledger(self, account: str) -> AbstractContextManager[dict[str, Json]]:
        """The account's totals, to be changed in place by one caller at a time."""


class LocalCoordination:
    """For one machine. A lock is one byte of one file, so any number costs one descriptor."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._held: dict[str, object] = {}
        self._turn = threading.Lock()
        with self._disk():
            folder.mkdir(parents=True, exist_ok=True)
            self._locks = (folder / "locks").open("ab")
            weakref.finalize(self, self._locks.close)
            with self.lock("set-up"):
                self._database = _open_database(folder / "ledger.sqlite")
            weakref.finalize(self, self._database.close)
        self.holder = secrets.token_hex(8)
        self._take(self.holder)

    def is_alive(self, holder: str) -> bool:
        if free := self._take(holder):
            self._release(holder)
        return not free

    @contextmanager
    def exclusive(self, name: str) -> Iterator[None]:
        if not self._take(name):
            raise BadInput(f"{name} is already running. Wait for it to end, or stop it.")
        try:
            yield
        finally:
            self._release(name)

    @contextmanager
    def lock(self, name: str) -> Iterator[None]:
        # The kernel's own wait sees deadlocks between processes where only threads are waiting.
        while not self._take(name):
            time.sleep(POLL_SECONDS)
        try:
            yield
        finally:
            self._release(name)

    @contextmanager
    def ledger(self, account: str) -> Iterator[dict[str, Json]]:
        with self._turn, self._disk(), self._database as database:
            database.execute("BEGIN IMMEDIATE")
            row = database.execute("SELECT totals FROM ledger WHERE account = ?", [account])
            (before,) = row.fetchone() or ["{}"]
            totals = json.loads(before)
            yield totals
            if (after := json.dumps(totals)) != before:
                database.execute("REPLACE INTO ledger VALUES (?, ?)", [account, after])

    def _take(self, name: str) -> bool:
        # The kernel keeps processes apart, and `_held` the threads of this one.
        claim = object()
        if self._held.setdefault(name, claim) is not claim:
            return False
        with self._disk():
            try:
                fcntl.lockf(self._locks, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, _offset(name))
            except (BlockingIOError, PermissionError):
                del self._held[name]
                return False
        return True

    def _release(self, name: str) -> None:
        fcntl.lockf(self._locks, fcntl.LOCK_UN, 1, _offset(name))
        del self._held[name]

    @contextmanager
    def _disk(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.DatabaseError) as error:
            raise Outage(f"Cannot keep locks and totals in {self._folder}: {error}.") from None


def _offset(name: str) -> int:
    return int(sha256(name)[:15], 16)


def _open_database(path: Path) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
    database.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
        "CREATE TABLE IF NOT EXISTS ledger (account TEXT PRIMARY KEY, totals TEXT NOT NULL)"
    )
    return database


_opened: weakref.WeakValueDictionary[Path, LocalCoordination] = weakref.WeakValueDictionary()
_opening = threading.Lock()


def open_coordination(home: Home) -> Coordination:
    """One per home and process: closing a second handle on the file would drop all its locks."""
    folder = home.state.resolve()
    with _opening:
        coordination = _opened[folder] = _opened.get(folder) or LocalCoordination(folder)
    return coordination
