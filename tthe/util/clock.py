"""A solve's clock, which its time limit is held against."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar


class Clock:
    """Keeps time spent waiting, for the model or for a turn, apart from the harness's own."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._start = self._since = time.monotonic()
        self._waits = 0
        self._waited = 0.0

    def _mark(self, change: int) -> float:
        with self._lock:
            now = time.monotonic()
            self._waited += (now - self._since) * bool(self._waits)
            self._since = now
            self._waits += change
            return self._waited

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._mark(+1)
        try:
            yield
        finally:
            self._mark(-1)

    def waiting(self) -> float:
        return self._mark(0)

    def working(self) -> float:
        return time.monotonic() - self._start - self.waiting()

    @contextmanager
    def charged(self) -> Iterator[None]:
        """Makes this the clock that `off_the_clock` stops, in this thread."""
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)


_current: ContextVar[Clock | None] = ContextVar("clock", default=None)


@contextmanager
def off_the_clock() -> Iterator[None]:
    """For a tool that queues behind other solves: a busy machine must not cause a timeout."""
    clock = _current.get()
    with clock.paused() if clock else nullcontext():
        yield


@contextmanager
def a_turn_at(slots: threading.Semaphore) -> Iterator[None]:
    with off_the_clock():
        slots.acquire()
    try:
        yield
    finally:
        slots.release()
