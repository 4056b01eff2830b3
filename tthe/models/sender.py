"""Getting one reply out of an endpoint that fails now and then."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace

from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_random_exponential

from tthe.errors import BadInput, Outage
from tthe.models.admission import Admission
from tthe.models.faults import Crowded, Empty, Refused, Transient
from tthe.models.provider import Order, Provider
from tthe.models.types import Call, Reply, Request

BACKOFF = wait_random_exponential(multiplier=0.25, max=30)
EMPTY_TRIES = 6
NOTICE_SECONDS = 10
SAME_OUTAGE_SECONDS = 30
"""Other steps still start after one has failed, and must not each wait out the same outage."""

TRIVIAL = "Reply with the word OK."
IDLE_TOOL = {
    "name": "idle",
    "description": "Does nothing.",
    "input_schema": {"type": "object", "properties": {}},
}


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
        if isinstance(fault, Empty) and self.empties < EMPTY_TRIES:
            return False
        return self._left() <= fault.retry_after


def _fault(state: RetryCallState) -> Transient:
    fault = state.outcome and state.outcome.exception()
    assert isinstance(fault, Transient)
    return fault


class Sender:
    def __init__(
        self, admission: Admission, retry_seconds: float, notify: Callable[[str], None]
    ) -> None:
        self._admission, self._retry_seconds, self._notify = admission, retry_seconds, notify
        self._lock = threading.Lock()
        self._retries = 0
        self._quiet_until = self._down_until = 0.0

    def send(self, provider: Provider, order: Order, usual_max_tokens: int) -> Reply:
        """A reply that is fit to cache. `usual_max_tokens` is the setting for the call's role."""
        waited = 0 if time.monotonic() < self._down_until else self._retry_seconds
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
            control = _control(order, usual_max_tokens)
            return retrying(self._settle, provider, order, control, patience)
        except Transient as fault:
            if waited:
                self._down_until = time.monotonic() + SAME_OUTAGE_SECONDS
            asked = (
                f" It asks for a wait of {fault.retry_after:.0f} s." if fault.retry_after else ""
            )
            raise Outage(
                f"The model endpoint did not recover within model.retry_seconds"
                f" ({self._retry_seconds:g}).{asked} Its last fault: {fault}."
            ) from None

    def attempt(self, provider: Provider, order: Order) -> Reply:
        """One request, within the budget and the concurrency limit."""
        with self._admission.ticket(order.estimate(order.max_tokens)) as ticket:
            try:
                reply = provider.send(order)
            except Empty as fault:
                ticket.paid = fault.reply.usage
                raise
            except Crowded:
                ticket.crowded = True
                raise
            ticket.paid, self._down_until = reply.usage, 0
            return reply

    def _settle(
        self, provider: Provider, order: Order, control: Order, patience: Patience
    ) -> Reply:
        """A failure is the request's own only if the endpoint answers the trivial `control`."""
        try:
            return self.attempt(provider, order)
        except Empty as fault:
            patience.empties += 1
            if patience.empties < EMPTY_TRIES:
                raise
            self._require(provider, control)
            detail = f"The reply was empty {EMPTY_TRIES} times, from an endpoint that works."
            return fault.reply.model_copy(update={"content": [], "detail": detail})
        except Refused as fault:
            # An overflow that quotes our `max_tokens` may be due to that setting alone.
            if fault.stop == "rejected" or str(control.max_tokens) in str(fault):
                self._require(provider, control)
            return Reply(content=[], stop=fault.stop, usage=order.usage(), detail=str(fault))

    def _require(self, provider: Provider, control: Order) -> None:
        try:
            self.attempt(provider, control)
        except Refused as fault:
            raise refused_set_up(control, fault) from None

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


def refused_set_up(order: Order, fault: Refused) -> BadInput:
    return BadInput(
        f"The endpoint refuses even a trivial request to {order.model} ({fault}). Check model.name,"
        " model.max_tokens, model.agent_max_tokens and model.extra_body."
    )


def _control(order: Order, max_tokens: int) -> Order:
    """A trivial request that asks for the same features of the endpoint."""
    asked = order.call.request
    request = Request.of(TRIVIAL, "Be brief." if asked.system else "")
    request = replace(request, tools=[IDLE_TOOL] if asked.tools else ())
    return replace(order, call=Call(order.call.role, request), max_tokens=max_tokens)
