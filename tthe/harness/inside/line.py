"""A guest's calls to the broker."""

from __future__ import annotations

import threading
from typing import Any


class Line:
    """Calls from any number of threads, over one channel."""

    def __init__(self, channel: Any) -> None:
        self._channel = channel
        self._changed = threading.Condition()
        self._answers: dict[int, Any] = {}
        self._sent = 0
        self._reading = False

    def call(self, calls: list[dict[str, Any]]) -> Any:
        return self.answer(self.send(calls, alone=threading.active_count() == 1))

    def send(self, calls: list[dict[str, Any]], alone: bool = False) -> int:
        with self._changed:
            number = self._sent = self._sent + 1
        main = threading.current_thread() is threading.main_thread()
        self._channel.send(
            {"type": "calls", "id": number, "alone": alone, "main": main, "calls": calls}
        )
        return number

    def answer(self, number: int) -> Any:
        """Whichever thread is waiting reads for all, so that a lone harness needs no thread."""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: number in self._answers or not self._reading)
                if number in self._answers:
                    return self._answers.pop(number)
                self._reading = True
            message = self._channel.receive()
            with self._changed:
                self._answers[message["id"]] = message["results"]
                self._reading = False
                self._changed.notify_all()
