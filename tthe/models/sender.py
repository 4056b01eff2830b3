"""Getting one reply out of an endpoint that fails now and then."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_random_exponential

from tthe.errors import BadInput, Outage
from tthe.models.admission import Admission
from tthe.models.faults import Crowded, Empty, Refused, Transient
from tthe.models.probe import PING, TRIVIAL
from tthe.models.provider import Order, Provider
from tthe.models.types import Call, Reply, Request
from tthe.models.waiting import Waiting

BACKOFF = wait_random_exponential(multiplier=0.25, max=30)
EMPTY_TRIES = 3
"""In a row."""
NOTICE_SECONDS = 10
SAME_OUTAGE_SECONDS = 30
"""Other steps still start after one has failed, and must not each wait out the same outage."""


class Patience:
    """How long one request is tried, counted from its first fault."""

    def __init__(self, seconds: float) -> None:
        self.empties = 0
        self._seconds = seconds
        self._deadline: float | None = None

    def _left(self) -> float:
        self._deadline = self._deadline or time.monotonic() + self._seconds
        return self._deadline - time.monotonic()

    def wait(self, state: RetryCallState) -> float:
        return max(_fault(state).retry_after, min(BACKOFF(state), self._left()))

    def stop(self, state: RetryCallState) -> bool:
        fault = _fault(state)
        if not isinstance(fault, Empty):
            self.empties = 0
        elif self.empties < EMPTY_TRIES:
            return False
        return self._left() <= fault.retry_after


def _fault(state: RetryCallState) -> Transient:
    fault = state.outcome and state.outcome.exception()
    assert isinstance(fault, Transient)
    return fault


class Sender:
    """Sends to one model at one address."""

    def __init__(
        self, connect: Callable[[], Provider], admission: Admission, notify: Callable[[str], None]
    ) -> None:
        self._connect, self._admission, self._notify = connect, admission, notify
        self._provider: Provider | None = None
        self._waiting = Waiting(notify)
        self._lock, self._connecting = threading.Lock(), threading.Lock()
        self._retries = 0
        self._quiet_until = self._down_until = 0.0

    @property
    def sent(self) -> int:
        return self._admission.sent

    def connect(self) -> Provider:
        with self._connecting:
            self._provider = self._provider or self._connect()
            return self._provider

    def send(self, order: Order) -> Reply:
        """The model's reply, or one that names what is wrong with this one request."""
        return self._retried(order, lambda patience: self._settle(order, patience))

    def insist(self, order: Order, patient: bool) -> Reply:
        """For a request that every sound endpoint takes, so a refusal is the set-up's fault."""

        def attempt(_: object = None) -> Reply:
            try:
                reply = self._require(order)
            except Empty as fault:
                return fault.reply
            if reply.stop == "rejected":
                raise BadInput(reply.detail)
            return reply

        try:
            return self._retried(order, attempt) if patient else attempt()
        except Transient as fault:
            table = order.endpoint.table
            raise Outage(f"The endpoint of {table} does not work: got {fault}.") from None

    def _retried(self, order: Order, attempt: Callable[[Patience], Reply]) -> Reply:
        endpoint = order.endpoint
        waited = 0 if time.monotonic() < self._down_until else endpoint.retry_seconds
        patience = Patience(waited)
        retrying = Retrying(
            retry=retry_if_exception_type(Transient),
            wait=patience.wait,
            stop=patience.stop,
            before_sleep=self._announce,
            sleep=self._sleep,
            reraise=True,
        )
        try:
            return retrying(attempt, patience)
        except Transient as fault:
            if waited:
                self._down_until = time.monotonic() + SAME_OUTAGE_SECONDS
            asked = (
                f" It asks for a wait of {fault.retry_after:.0f} s." if fault.retry_after else ""
            )
            raise Outage(
                f"The model endpoint did not recover within {endpoint.table}.retry_seconds"
                f" ({endpoint.retry_seconds:g}).{asked} Its last fault: {fault}."
            ) from None

    def _attempt(self, order: Order) -> Reply:
        """One request, within the budget and the concurrency limit."""
        provider = self.connect()
        with self._admission.ticket(order.estimate(order.max_tokens)) as ticket:
            try:
                with self._waiting.on(order):
                    reply = provider.send(order)
            except Empty as fault:
                ticket.paid = fault.reply.usage
                raise
            except Crowded:
                ticket.crowded = True
                raise
            ticket.paid, self._down_until = reply.usage, 0
            return reply

    def _settle(self, order: Order, patience: Patience) -> Reply:
        """A failure is the request's own only if the endpoint answers a trivial one."""
        try:
            return self._attempt(order)
        except Empty as fault:
            patience.empties += 1
            if patience.empties < EMPTY_TRIES:
                raise
            self._require(_control(order))
            detail = f"The reply was empty {EMPTY_TRIES} times, from an endpoint that works."
            failed = Reply(content=[], stop="empty", usage=fault.reply.usage, detail=detail)
        except Refused as fault:
            # An overflow that quotes our `max_tokens` may be due to that setting alone.
            if fault.stop == "rejected" or str(order.endpoint.max_tokens) in str(fault):
                with suppress(Empty):
                    self._require(_control(order))
            failed = Reply(content=[], stop=fault.stop, usage=order.usage(), detail=str(fault))
        return failed.model_copy(update={"lasting": False})

    def _require(self, order: Order) -> Reply:
        try:
            return self._attempt(order)
        except Refused as fault:
            endpoint = order.endpoint
            raise BadInput(
                f"The endpoint refuses even a trivial {order.call.role} request to {endpoint.name}"
                f" ({fault}). Check name, api, max_tokens, agent_max_tokens and extra_body in"
                f" [{endpoint.table}]."
            ) from None

    def _sleep(self, seconds: float) -> None:
        self._admission.closed.wait(seconds)

    def _announce(self, state: RetryCallState) -> None:
        with self._lock:
            self._retries += 1
            if time.monotonic() < self._quiet_until:
                return
            self._quiet_until = time.monotonic() + NOTICE_SECONDS
        self._notify(
            f"Retrying in {state.upcoming_sleep:.1f} s after {_fault(state)}"
            f" (retries so far: {self._retries}; requests at a time: {self._admission.width})."
        )


def _control(order: Order) -> Order:
    """A trivial request that asks for the same features of the endpoint."""
    asked = order.call.request
    request = Request.of(TRIVIAL, "Be brief." if asked.system else "")
    request = replace(request, tools=[PING] if asked.tools else ())
    return Order(Call(order.call.role, request), order.key, order.endpoint, request.messages)
