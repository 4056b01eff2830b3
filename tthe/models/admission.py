"""When a request may be sent: within the budget, the concurrency limit and the rate limits."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from tthe.errors import Stopped
from tthe.models.budget import Budget
from tthe.models.endpoint import Endpoint
from tthe.models.types import Usage
from tthe.store.locks import POLL_SECONDS

RECOVERY = 0.5
"""How much each reply widens a lowered limit."""


def refuse_if(closed: threading.Event) -> None:
    if closed.is_set():
        raise Stopped("The run is stopping, so no new model call is made.")


@dataclass
class Ticket:
    """Leave to send one request. The sender notes on it how that went."""

    era: int
    paid: Usage | None = None
    crowded: bool = False


class Admission:
    """Rate limits halve this process's share of one model's limit, and replies win it back."""

    def __init__(self, budget: Budget, endpoint: Endpoint, closed: threading.Event) -> None:
        self.sent = 0
        self.closed = closed
        self._budget, self._endpoint = budget, endpoint
        self._width = float(endpoint.concurrency)
        self._flying = self._landed = self._era = 0
        self._queue = threading.Lock()
        self._changed = threading.Condition()

    @property
    def width(self) -> int:
        return int(self._width)

    @contextmanager
    def ticket(self, most: Usage) -> Iterator[Ticket]:
        hold = self._wait_for_hold(most)
        ticket = Ticket(self._era)
        try:
            yield ticket
        finally:
            try:
                self._budget.settle(hold, ticket.paid)
            finally:
                self._land(ticket)

    def _wait_for_hold(self, most: Usage) -> str:
        # Only the head of the queue polls the ledger, where other processes' requests land.
        with self._queue:
            while True:
                refuse_if(self.closed)
                landed = self._landed
                hold = (
                    self._budget.hold(most, self._endpoint) if self._flying < self.width else None
                )
                with self._changed:
                    if hold:
                        self._flying += 1
                        return hold
                    if landed == self._landed:
                        self._changed.wait(POLL_SECONDS)

    def _land(self, ticket: Ticket) -> None:
        with self._changed:
            self._flying -= 1
            self._landed += 1
            if ticket.paid:
                self.sent += 1
                self._width = min(self._endpoint.concurrency, self._width + RECOVERY)
            elif ticket.crowded and ticket.era == self._era:
                # Requests that left before the last cut say nothing about the new limit.
                self._era += 1
                self._width = max(1, self._width / 2)
            self._changed.notify()
