"""Running one harness on one task in a fresh guest."""

import json
import re
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from pydantic import ValidationError

from tthe.domains.base import Domain
from tthe.harness.broker import Broker
from tthe.harness.endings import Ending, blamed_on_replies
from tthe.harness.examples import nearest_examples
from tthe.harness.files import Harness
from tthe.harness.host import Host
from tthe.harness.messages import MESSAGE, Calls, Done, Failed
from tthe.harness.trace import OK, Trace, without_repeats
from tthe.models.types import Model
from tthe.sandboxes.base import Guest, GuestEnded
from tthe.tasks.types import Task
from tthe.util.concurrency import spawn
from tthe.util.tools import Tool, problems
from tthe.util.values import Json, head_and_tail, well_formed

ANSWER_CHARACTERS = 2**20
CHANNEL_CHARACTERS = 64 * 2**20
OPEN_CALLS = 256
POLL_SECONDS = 0.25
ADDRESS = re.compile(r" at 0x[0-9a-f]+")

UseTool = Callable[[Tool, dict[str, Json]], Json]


def solve(
    domain: Domain,
    model: Model,
    harness: Harness,
    task: Task,
    draw: int = 0,
    use_tool: UseTool | None = None,
    host: Host | None = None,
) -> Trace:
    """A failure of the harness is the trace's status. One of the model or the sandbox is raised.

    `use_tool` makes the calls of the domain's tools. Without a `host`, the solve has its own.
    """
    with ExitStack() as stack:
        host = host or stack.enter_context(Host(domain.experiment))
        stack.enter_context(host.turn(domain.sandbox))
        toolbox = stack.enter_context(domain.toolbox(task))
        servers = stack.enter_context(host.servers.for_solve(task))
        own = [Tool.of(function) for function in toolbox.functions]
        own = [replace(tool, call=partial(use_tool, tool)) for tool in own] if use_tool else own
        tools = host.ctx_tools(own, servers)
        order = host.order(harness, task, list(tools))
        guest = stack.enter_context(host.start(domain.sandbox, harness))
        examples = partial(nearest_examples, harness, task)
        broker = Broker(domain.experiment, model, tools, servers, draw, examples)
        guest.send(order)
        ending = _Conversation(guest, broker).hold()
        # How much a killed guest had printed depends on when it was killed.
        output = _steady(guest.output()) if ending.status in (OK, "crashed") else ""
        if ending.status == OK or ending.answer:
            ending = ending._replace(answer=well_formed(toolbox.finish(ending.answer)))
        events = broker.events()
        ending = blamed_on_replies(ending, events)
        return Trace(
            task_id=task.id,
            harness=harness.key,
            status=ending.status,
            detail=_steady(ending.detail),
            working_seconds=broker.clock.working(),
            waiting_seconds=broker.clock.waiting(),
            answer=ending.answer,
            events=without_repeats(events),
            output=output,
            usage=broker.usage(),
        )


def _steady(text: str) -> str:
    """Agents read this text, so it must be the same in every run."""
    return head_and_tail(ADDRESS.sub("", well_formed(text)), 4000)


class _Conversation:
    def __init__(self, guest: Guest, broker: Broker) -> None:
        self._guest, self._broker = guest, broker
        self._open: list[Future[None]] = []
        self._received = 0

    def hold(self) -> Ending:
        try:
            while isinstance(message := self._next(), Calls):
                self._serve(message)
            ending = self._ending(message)
        except GuestEnded as ended:
            ending = Ending(ended.status, ended.detail)
        # Calls that the harness walked away from are paid for, so they belong in its trace.
        for call in self._open:
            call.result()
        return ending

    def _next(self) -> Calls | Done | Failed:
        allowed = self._broker.experiment.limits.solve_seconds
        while (left := allowed - self._broker.clock.working()) > 0:
            self._collect()
            try:
                return self._parsed(self._guest.receive(POLL_SECONDS if self._open else left))
            except TimeoutError:
                continue
        raise GuestEnded("timeout", f"a solve may work for {allowed:g} seconds")

    def _collect(self) -> None:
        for call in [call for call in self._open if call.done()]:
            call.result()
            self._open.remove(call)

    def _parsed(self, message: Json) -> Calls | Done | Failed:
        text = json.dumps(message, ensure_ascii=False)
        self._received += len(text)
        if self._received > CHANNEL_CHARACTERS or len(self._open) > OPEN_CALLS:
            raise GuestEnded("output_limit", "the harness sent the broker too much")
        try:
            return MESSAGE.validate_json(well_formed(text))
        except ValidationError as error:
            raise GuestEnded("protocol", problems(error)) from None

    def _serve(self, message: Calls) -> None:
        answer = partial(self._answer, message.id, self._broker.admit(message))
        if message.alone:
            answer()
        else:
            self._open.append(spawn(answer))

    def _answer(self, number: int, work: Callable[[], list[Json]]) -> None:
        self._guest.send({"id": number, "results": work()})

    def _ending(self, message: Done | Failed) -> Ending:
        if len(message.answer) > ANSWER_CHARACTERS:
            return Ending("output_limit", f"an answer may have {ANSWER_CHARACTERS:,} characters")
        if isinstance(message, Done):
            return Ending(OK, answer=message.answer)
        # An agent meets a limit as an error of its SDK.
        limit = self._broker.limit_met
        status = "limit_reached" if limit and limit in message.detail else message.status
        return Ending(status, message.detail, message.answer)
