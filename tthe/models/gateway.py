"""The one way to the models: the reply cache in front, and each endpoint's sender behind it."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Self

from tthe.errors import BadInput
from tthe.experiment import Experiment
from tthe.home import Home
from tthe.models.admission import Admission, refuse_if
from tthe.models.budget import Budget, Purse, Spent
from tthe.models.cache import ReplyCache
from tthe.models.endpoint import Endpoint
from tthe.models.origins import UNMARKED, Origins
from tthe.models.probe import Findings, probe, uses_tools
from tthe.models.provider import MISSHAPEN, Order, Provider
from tthe.models.recording import Recorder, ReplayProvider
from tthe.models.roles import AGENTS, EVOLVING, by_model, endpoints_of
from tthe.models.sender import Sender
from tthe.models.turns import Turns
from tthe.models.types import Call, Reply, Request, Role, Usage
from tthe.store.files import Files
from tthe.store.locks import Coordination, open_coordination
from tthe.util.concurrency import gather
from tthe.util.values import Json, digest

Notify = Callable[[str], None]

QUIET_SECONDS = 2
SHAPE_A_SOLVE = {"provider", "name", "max_tokens", "agent_max_tokens", "extra_body"}


class Gateway:
    """A `Model`. As a context manager it closes itself, without waiting after Ctrl-C."""

    def __init__(
        self,
        experiment: Experiment,
        coordination: Coordination,
        files: Files | None,
        notify: Notify,
        purse: Purse,
        user: str,
    ) -> None:
        self._settings = settings = experiment.model
        self.endpoints = endpoints_of(settings)
        self._coordination, self._notify = coordination, notify
        self._budget = Budget(experiment, coordination, purse)
        self._files = files.under("gold") if files and purse == "grader" else files
        self._origins = Origins(files, self._files, user, self.endpoints)
        self._cache = ReplyCache(self._files, self._origins, coordination) if self._files else None
        self._turns = Turns()
        self._closed, self._idle, self._asking = threading.Event(), threading.Condition(), 0
        replay = ReplayProvider(settings.recording) if settings.provider == "replay" else None
        self._recorder = Recorder(settings.recording) if settings.recording and not replay else None
        # Recorded replies must pass neither for live ones nor for those of another recording.
        self.recording = replay and replay.version
        self._seed, self._purse = experiment.seed, purse
        self._senders: dict[str, Sender] = {}
        for endpoint in self.endpoints.values():
            admission = Admission(self._budget, endpoint, self._closed)
            sender = Sender(partial(_provider, endpoint, replay), admission, notify)
            self._senders.setdefault(_line(endpoint), sender)

    @property
    def sent(self) -> int:
        """How many requests this gateway has paid for."""
        return sum(sender.sent for sender in self._senders.values())

    def spent(self) -> Spent:
        return self._budget.spent()

    def ask(self, call: Call) -> Reply:
        with self._counted():
            order = self._order(call)
            reply = self._cache.reply(order, self._buy) if self._cache else self._buy(order)
            self._turns.remember(order, reply)
            if self._recorder:
                self._recorder.add(call, reply)
        # Roles share keys, and the one that happened to ask first must not show.
        usage = reply.usage.model_copy(update={"role": call.role})
        return reply.model_copy(update={"usage": usage, "native": None}).model_copy(deep=True)

    def stored(self, usages: Iterable[Usage]) -> bool:
        """False if one of these replies was a failure that a later run asks about again. What
        was computed from it must not be cached either.
        """
        return self._cache is not None and self._cache.holds(usages)

    def solver_settings(self) -> dict[str, Json]:
        """All about the solver that shapes a solve."""
        origin = self._origins.of("solver")
        settings = self._settings.model_dump(include=SHAPE_A_SOLVE)
        return settings if origin == UNMARKED else settings | {"origin": origin}

    def warm_up(self) -> None:
        """Import the SDK ahead of the first cache miss, which is left to report a missing key."""
        with suppress(BadInput):
            self._senders[_line(self.endpoints["solver"])].connect()

    def check(self, roles: Sequence[Role] = ("solver",), solver_tools: bool = False) -> Findings:
        """Try the roles of one model now, with no cache and no retry."""
        return Findings() if self.recording else self._probe(roles, solver_tools, patient=False)

    def check_roles(self, solver_tools: bool = False) -> None:
        """Before a run spends: try each model that the store has not yet seen at work."""
        groups = by_model(self.endpoints, EVOLVING)
        gather(lambda roles: [self.findings(role, solver_tools) for role in roles], groups)

    def findings(self, role: Role = "solver", solver_tools: bool = False) -> Findings:
        """What the role's model takes. It is tried once per store, so prompts may quote this."""
        endpoint, origin, files = self.endpoints[role], self._origins.of(role), self._files
        if origin == UNMARKED or files is None:
            return Findings()
        roles = next(roles for roles in by_model(self.endpoints) if role in roles)
        model = digest(origin, endpoint.name, endpoint.extra_body, "solver" in roles)

        def recall(tools: bool, compute: Callable[[], Json]) -> Json:
            return files.recall("endpoints/findings", digest(model, tools), compute)

        tools = uses_tools(roles, solver_tools)
        with self._coordination.lock(model):
            found = recall(tools, lambda: self._probe(roles, solver_tools).model_dump())
            recall(False, lambda: found)
        self._origins.keep(role)
        return Findings.model_validate(found)

    def close(self, wait: bool = True) -> None:
        """Refuse new calls, let replies in flight reach the cache, and save the recording."""
        try:
            with self._idle:
                self._closed.set()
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
            refuse_if(self._closed)
            self._asking += 1
        try:
            yield
        finally:
            with self._idle:
                self._asking -= 1
                self._idle.notify_all()

    def _order(self, call: Call) -> Order:
        endpoint = self.endpoints[call.role]
        order = Order(call, "", endpoint)
        source = [self._seed, endpoint.extra_body, self.recording, self._purse]
        asked = call.request.spelled() | {"max_tokens": order.max_tokens}
        key = digest(source, endpoint.name, asked, call.draw, call.repeat, call.scope)
        return replace(order, key=key)

    def _buy(self, order: Order) -> Reply:
        return self._senders[_line(order.endpoint)].send(self._with_turns(order))

    def _with_turns(self, order: Order) -> Order:
        try:
            return replace(order, conversation=self._turns.restored(order))
        except MISSHAPEN:  # The provider names what is wrong with the messages.
            return replace(order, conversation=order.call.request.messages)

    def _probe(self, roles: Sequence[Role], solver_tools: bool, patient: bool = True) -> Findings:
        """Roles of one model, of which the most demanding stands for all."""
        role = next((role for role in roles if role in AGENTS), roles[0])
        endpoint = self.endpoints[role]

        def ask(request: Request) -> Reply:
            order = self._order(Call(role, request))
            reply = self._senders[_line(endpoint)].insist(self._with_turns(order), patient)
            self._turns.remember(order, reply)
            return reply

        found = probe(ask, uses_tools(roles, solver_tools), temperature="solver" in roles)
        if found.calls_tools is False and patient:
            self._notify(f"{endpoint.name} called no tool when asked to, as a {role} must.")
        return found


def _line(endpoint: Endpoint) -> str:
    """Roles that agree on this share a connection and its rate limit."""
    way = (endpoint.url, endpoint.api_key_env, endpoint.api, endpoint.headers)
    where = (endpoint.provider, endpoint.region, endpoint.project)
    return digest(way, where, endpoint.name, endpoint.limited_by)


def _provider(endpoint: Endpoint, replay: Provider | None) -> Provider:
    if replay:
        return replay
    from tthe.models.providers.live import LiveProvider  # A cached run need not import it.

    return LiveProvider(endpoint)


def _to_stderr(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def open_model(
    experiment: Experiment,
    home: Home,
    files: Files | None,
    notify: Notify = _to_stderr,
    grader: bool = False,
    arm: str = "",
) -> Gateway:
    """`files` is the store's root, or None to keep no reply. A grader gets its own cache, under
    `gold/`, and budget. `arm` names a use of another `[model]` than the experiment's own, whose
    address must not pass for a move.
    """
    purse: Purse = "grader" if grader else "run"
    user = f"{experiment.name}/{arm}" if arm else experiment.name
    return Gateway(experiment, open_coordination(home), files, notify, purse, user)
