"""The one way to the model: the reply cache in front, and the sender behind it."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Self

from tthe.errors import BadInput, CheckFailed, Outage
from tthe.experiment import Experiment
from tthe.experiment.models import ModelSettings
from tthe.home import Home
from tthe.models.admission import Admission
from tthe.models.budget import Budget, Purse, Spent
from tthe.models.endpoint import check_endpoint
from tthe.models.faults import Refused, Transient
from tthe.models.provider import Order, Provider
from tthe.models.recording import Recorder, ReplayProvider
from tthe.models.sender import TRIVIAL, Sender, refused_set_up
from tthe.models.types import Call, Reply, Request, Role
from tthe.store.files import Files
from tthe.store.locks import Coordination, open_coordination
from tthe.util.concurrency import SingleFlight
from tthe.util.values import digest

Notify = Callable[[str], None]

QUIET_SECONDS = 2


class Gateway:
    """A `Model`. As a context manager it closes itself, without waiting after Ctrl-C."""

    def __init__(
        self,
        experiment: Experiment,
        coordination: Coordination,
        files: Files,
        notify: Notify,
        purse: Purse,
    ) -> None:
        self._settings = settings = experiment.model
        check_endpoint(settings)
        self._coordination, self._files, self._notify = coordination, files, notify
        self._budget = Budget(experiment, coordination, purse)
        self._admission = Admission(self._budget, settings.concurrency)
        self._sender = Sender(self._admission, settings.retry_seconds, notify)
        self._flights: SingleFlight[Reply] = SingleFlight()
        self._connecting = threading.Lock()
        self._idle = threading.Condition()
        self._asking = 0
        replay = ReplayProvider(settings.recording) if settings.provider == "replay" else None
        self._provider: Provider | None = replay
        self._recorder = Recorder(settings.recording) if settings.recording and not replay else None
        # Recorded replies must pass neither for live ones nor for those of another recording.
        self.recording = replay and replay.version
        self._source = [experiment.seed, settings.extra_body, self.recording, purse]

    @property
    def sent(self) -> int:
        """How many requests this gateway has paid for."""
        return self._admission.sent

    def spent(self) -> Spent:
        return self._budget.spent()

    def ask(self, call: Call) -> Reply:
        with self._counted():
            order = self._order(call)
            reply = self._flights.run(order.key, lambda: self._cached(order) or self._buy(order))
            if self._recorder:
                self._recorder.add(call, reply)
        # Roles share keys, and the one that happened to ask first must not show.
        usage = reply.usage.model_copy(update={"role": call.role})
        return reply.model_copy(update={"usage": usage}, deep=True)

    def warm_up(self) -> None:
        """Import the SDK ahead of the first cache miss, which is left to report a missing key."""
        with suppress(BadInput):
            self._connect()

    def check(self) -> None:
        """Make one tiny call, uncached and not retried. A recording is checked when read."""
        if self._settings.provider == "replay":
            return
        order = self._order(Call("solver", Request.of(TRIVIAL)))
        try:
            self._sender.attempt(self._connect(), order)
        except Refused as fault:
            raise refused_set_up(order, fault) from None
        except Transient as fault:
            raise Outage(f"The model endpoint does not work: got {fault}.") from None

    def close(self, wait: bool = True) -> None:
        """Refuse new calls, let replies in flight reach the cache, and save the recording."""
        try:
            with self._idle:
                self._admission.closed.set()
                if wait and not self._idle.wait_for(lambda: not self._asking, QUIET_SECONDS):
                    self._notify("Waiting for the replies in flight, so that they are kept.")
                    self._idle.wait_for(lambda: not self._asking)
        finally:
            if self._recorder:
                with self._coordination.lock(str(self._recorder.path)):
                    self._recorder.save()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.close(wait=error is None or isinstance(error, Exception))

    @contextmanager
    def _counted(self) -> Iterator[None]:
        with self._idle:
            self._admission.refuse_if_closed()
            self._asking += 1
        try:
            yield
        finally:
            with self._idle:
                self._asking -= 1
                self._idle.notify_all()

    def _order(self, call: Call) -> Order:
        model, request = model_for(self._settings, call.role), call.request
        if request.max_tokens is None:
            request = replace(request, max_tokens=self._usual_max_tokens(call.role))
        key = digest(self._source, model, vars(request), call.draw, call.repeat, call.scope)
        return Order(call, key, model, request.max_tokens or 0)

    def _usual_max_tokens(self, role: Role) -> int:
        is_agent = role in ("proposer", "judge")
        return self._settings.agent_max_tokens if is_agent else self._settings.max_tokens

    def _cached(self, order: Order) -> Reply | None:
        data = self._files.read(_name(order))
        try:
            return None if data is None else Reply.model_validate_json(data)
        except ValueError:
            path = self._files.locate(_name(order))
            raise CheckFailed(f"{path} is damaged. Delete it to redo it.") from None

    def _buy(self, order: Order) -> Reply:
        with self._coordination.lock(order.key):
            if reply := self._cached(order):
                return reply
            usual = self._usual_max_tokens(order.call.role)
            reply = self._sender.send(self._connect(), order, usual)
            kept = self._files.write(_name(order), reply.model_dump_json().encode())
            return Reply.model_validate_json(kept)

    def _connect(self) -> Provider:
        with self._connecting:
            self._provider = self._provider or _live_provider(self._settings)
            return self._provider


def _name(order: Order) -> str:
    return f"replies/{order.key[:2]}/{order.key}.json"


def model_for(settings: ModelSettings, role: Role) -> str:
    own = {"proposer": settings.proposer, "judge": settings.judge, "grader": settings.grader}
    return own.get(role) or settings.name


def _live_provider(settings: ModelSettings) -> Provider:
    # Each SDK takes about a second to import, which a cached run need not spend.
    if settings.provider == "openai":
        from tthe.models.openai_provider import OpenAIProvider

        return OpenAIProvider(settings)
    from tthe.models.anthropic_provider import AnthropicProvider

    return AnthropicProvider(settings)


def _to_stderr(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def open_model(
    experiment: Experiment,
    home: Home,
    files: Files,
    notify: Notify = _to_stderr,
    grader: bool = False,
) -> Gateway:
    """`files` is the store's root. A grader gets its own cache, under `gold/`, and budget."""
    coordination = open_coordination(home)
    if grader:
        return Gateway(experiment, coordination, files.under("gold"), notify, "grader")
    return Gateway(experiment, coordination, files, notify, "run")
