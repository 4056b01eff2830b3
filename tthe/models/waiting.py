"""Saying what is awaited while a reply takes long."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tthe.models.provider import Order

FIRST_NOTICE_SECONDS = 45
LONGEST_GAP_SECONDS = 300


class Waiting:
    """One timer watches the oldest request in flight. Notices get rarer while they go on."""

    def __init__(self, notify: Callable[[str], None]) -> None:
        self._notify = notify
        self._flying: dict[object, tuple[float, Order]] = {}
        self._lock = threading.Lock()
        self._watching = False
        self._gap: float = FIRST_NOTICE_SECONDS

    @contextmanager
    def on(self, order: Order) -> Iterator[None]:
        mine = object()
        with self._lock:
            self._flying[mine] = time.monotonic(), order
            if not self._watching:
                self._watch(FIRST_NOTICE_SECONDS)
        try:
            yield
        finally:
            with self._lock:
                del self._flying[mine]

    def _watch(self, seconds: float) -> None:
        self._watching = True
        timer = threading.Timer(seconds, self._look)
        timer.daemon = True
        timer.start()

    def _look(self) -> None:
        with self._lock:
            if not self._flying:
                self._watching = False
                return
            (since, order), count = next(iter(self._flying.values())), len(self._flying)
            waited = time.monotonic() - since
            if waited < FIRST_NOTICE_SECONDS:
                self._watch(FIRST_NOTICE_SECONDS - waited)
                return
            self._gap = min(2 * self._gap, LONGEST_GAP_SECONDS)
            self._watch(self._gap)
        self._notify(
            f"Still waiting for a {order.call.role} reply from {order.endpoint.name}"
            f" ({order.endpoint.address}) after {waited:.0f} s. Requests in flight there: {count}."
        )
