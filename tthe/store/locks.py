"""Locks and running totals, which change and so live outside the store."""

import fcntl
import json
import math
import secrets
import sqlite3
import threading
import time
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import BinaryIO, Protocol

from tthe.errors import BadInput, Outage
from tthe.home import Home
from tthe.util.values import Json, sha256

POLL_SECONDS = 0.02


class Coordination(Protocol):
    """Shared by all threads and processes of a home or a cluster. One that dies holds nothing."""

    holder: str
    """Names this process in a ledger."""

    is_open: bool
    """False once a server has dropped this process, and its locks with it."""

    def is_alive(self, holder: str) -> bool:
        """Whether a process holds this name."""

    def exclusive(self, name: str) -> AbstractContextManager[None]:
        """Hold `name`. Raises `BadInput` if it is already held."""

    def lock(self, name: str, wait_seconds: float = ...) -> AbstractContextManager[None]:
        """Hold `name`, waiting for it if need be. Raises `TimeoutError` after `wait_seconds`."""

    def ledger(self, account: str) -> AbstractContextManager[dict[str, Json]]:
        """The account's totals, to be changed in place by one caller at a time."""


class Locks(ABC):
    """Named locks on top of numbered ones, which keep processes apart but not their threads."""

    poll_seconds = POLL_SECONDS
    is_open = True

    def __init__(self) -> None:
        self._held: dict[str, object] = {}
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
    def lock(self, name: str, wait_seconds: float = math.inf) -> Iterator[None]:
        # The kernel's own wait sees deadlocks between processes where only threads are waiting.
        deadline = time.monotonic() + wait_seconds
        while not self._take(name):
            if time.monotonic() > deadline:
                raise TimeoutError(name)
            time.sleep(self.poll_seconds)
        try:
            yield
        finally:
            self._release(name)

    @abstractmethod
    def _acquire(self, number: int) -> bool: ...

    @abstractmethod
    def _free(self, number: int) -> None: ...

    def _take(self, name: str) -> bool:
        claim, taken = object(), False
        if self._held.setdefault(name, claim) is claim:
            try:
                taken = self._acquire(_number(name))
            finally:
                if not taken:
                    del self._held[name]
        return taken

    def _release(self, name: str) -> None:
        try:
            self._free(_number(name))
        finally:
            del self._held[name]


class LocalCoordination(Locks):
    """For one machine. A lock is one byte of one file, so any number costs one descriptor."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._turn = threading.Lock()
        with self._disk():
            folder.mkdir(parents=True, exist_ok=True)
            self._locks = _open_lock_file(folder / "locks")
            weakref.finalize(self, _close_lock_file, self._locks)
            super().__init__()
            with self.lock("set-up"):
                self._database = _open_database(folder / "ledger.sqlite")
            weakref.finalize(self, self._database.close)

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

    def _acquire(self, number: int) -> bool:
        with self._disk():
            try:
                fcntl.lockf(self._locks, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, number)
            except (BlockingIOError, PermissionError):
                return False
        return True

    def _free(self, number: int) -> None:
        fcntl.lockf(self._locks, fcntl.LOCK_UN, 1, number)

    @contextmanager
    def _disk(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.DatabaseError) as error:
            raise Outage(f"Cannot keep locks and totals in {self._folder}: {error}.") from None


def _number(name: str) -> int:
    return int(sha256(name)[:15], 16)


_lock_files: weakref.WeakValueDictionary[Path, BinaryIO] = weakref.WeakValueDictionary()
_closing = threading.RLock()  # The collector may come by in the thread that holds it.


def _open_lock_file(path: Path) -> BinaryIO:
    """The last user's finalizer may be yet to run, and would then drop the new handle's locks."""
    if earlier := _lock_files.get(path):
        _close_lock_file(earlier)
    file = _lock_files[path] = path.open("ab", buffering=0)
    return file


def _close_lock_file(file: BinaryIO) -> None:
    with _closing:
        file.close()


def _open_database(path: Path) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
    database.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
        "CREATE TABLE IF NOT EXISTS ledger (account TEXT PRIMARY KEY, totals TEXT NOT NULL)"
    )
    return database


_opened: weakref.WeakValueDictionary[object, Coordination] = weakref.WeakValueDictionary()
_opening = threading.Lock()


def open_coordination(home: Home) -> Coordination:
    if (cluster := home.cluster) is None:
        return local_coordination(home)
    from tthe.store.postgres_locks import PostgresCoordination

    return _shared(cluster, lambda: PostgresCoordination(cluster.postgres))


def local_coordination(home: Home) -> Coordination:
    """For what is this machine's own, even in a cluster."""
    folder = home.state.resolve()
    return _shared(folder, lambda: LocalCoordination(folder))


def _shared(place: object, make: Callable[[], Coordination]) -> Coordination:
    """One per place and process: closing a second handle on a file would drop all its locks."""
    with _opening:
        found = _opened.get(place)
        coordination = _opened[place] = found if found and found.is_open else make()
    return coordination
