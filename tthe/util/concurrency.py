"""Running work side by side. Nearly all of it waits on a model or a guest, so threads do."""

import os
import threading
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import FIRST_EXCEPTION, Future, wait
from typing import Generic, TypeVar

from tthe.util.clock import off_the_clock

T = TypeVar("T")
R = TypeVar("R")

WIDTH = 128
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def settle(future: Future[R], work: Callable[[], R]) -> None:
    try:
        future.set_result(work())
    except BaseException as error:
        future.set_exception(error)


def spawn(work: Callable[[], R]) -> Future[R]:
    """Start `work` in a daemon thread, so that Ctrl-C never waits for it."""
    future: Future[R] = Future()
    threading.Thread(target=settle, args=(future, work), daemon=True).start()
    return future


def gather(work: Callable[[T], R], items: Iterable[T], width: int = WIDTH) -> list[R]:
    """`work(item)` for each item, `width` at a time, in the order of the items.

    The first failure is raised at once, and no further item is started.
    """
    todo = list(items)
    if len(todo) == 1:
        return [work(todo[0])]
    results: dict[int, R] = {}
    queue = enumerate(todo)
    abandoned = threading.Event()

    def drain() -> None:
        for index, item in queue:
            if abandoned.is_set():
                return
            results[index] = work(item)

    try:
        workers = [spawn(drain) for _ in range(min(width, len(todo)))]
        for worker in wait(workers, return_when=FIRST_EXCEPTION).done:
            worker.result()
    finally:
        abandoned.set()
    return [results[index] for index in range(len(todo))]


class Once(Generic[R]):
    """What `make` gave, or raised, the first time that a key was asked for."""

    def __init__(self) -> None:
        self._made: dict[Hashable, Future[R]] = {}

    def get(self, make: Callable[[], R], key: Hashable = None) -> R:
        if key not in self._made:
            mine: Future[R] = Future()
            if self._made.setdefault(key, mine) is mine:
                settle(mine, make)
        return self._made[key].result()


class SingleFlight(Generic[R]):
    """Callers that want one key at the same time share one computation."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._flying: dict[Hashable, Future[R]] = {}

    def run(self, key: Hashable, work: Callable[[], R]) -> R:
        mine: Future[R] = Future()
        with self._lock:
            future = self._flying.setdefault(key, mine)
        if future is mine:
            settle(mine, work)
            with self._lock:
                del self._flying[key]
        # Another caller's work, or its place in a queue, is not this solve's doing.
        with off_the_clock():
            return future.result()
