"""Guests that are kept from one query to the next."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from tthe.errors import Outage
from tthe.sandboxes.base import Guest, GuestEnded, Program, Quota, Sandbox
from tthe.util.clock import a_turn_at


class _Worker(NamedTuple):
    program: Program
    guest: Guest
    life: ExitStack


class GuestPool:
    def __init__(self, sandbox: Sandbox, quota: Quota, size: int) -> None:
        self._sandbox, self._quota = sandbox, quota
        self._lock = threading.Lock()
        self._turns = threading.Semaphore(size)
        self._idle: list[_Worker] = []
        self._alive: Counter[Program] = Counter()
        self._wanted: Program | None = None

    @contextmanager
    def guest(self, program: Program) -> Iterator[Guest]:
        """A guest that is left by an exception is not kept."""
        with a_turn_at(self._turns):
            self._wanted = program
            worker = self._idle_worker(program) or self._new_worker(program)
            try:
                yield worker.guest
            except BaseException:
                worker.life.close()
                raise
            with self._lock:
                self._idle.append(worker)

    def close(self) -> None:
        self._idle_worker(None)

    def _new_worker(self, program: Program) -> _Worker:
        with self._lock:
            self._alive[program] += 1
        with ExitStack() as life:
            life.callback(self._ended, program)
            guest = life.enter_context(self._sandbox.start(program, self._quota))
            return _Worker(program, guest, life.pop_all())

    def _ended(self, program: Program) -> None:
        """A live database needs ever new programs, whose warm parents must not pile up."""
        with self._lock:
            self._alive -= Counter([program])
            if program != self._wanted and not self._alive[program]:
                self._sandbox.release(program)

    def _idle_worker(self, program: Program | None) -> _Worker | None:
        """Ends those that it finds to run another program, or to have ended while idle."""
        while True:
            with self._lock:
                if not self._idle:
                    return None
                worker = self._idle.pop()
            if worker.program == program and _is_waiting(worker.guest):
                return worker
            worker.life.close()


def _is_waiting(guest: Guest) -> bool:
    try:
        guest.receive(0)
    except TimeoutError:
        return True
    except (GuestEnded, Outage):
        pass
    return False
