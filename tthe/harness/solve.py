"""Running one harness on one task in a fresh guest."""

import json
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from tthe.domains.base import Domain
from tthe.harness.broker import Broker, UseTool
from tthe.harness.examples import nearest_examples
from tthe.harness.files import Harness
from tthe.harness.messages import MESSAGE, Calls, Done, Failed
from tthe.harness.trace import OK, Trace, without_repeats
from tthe.models.types import Model
from tthe.sandboxes.base import Guest, GuestEnded, Program, Quota
from tthe.tasks.types import Task
from tthe.util.concurrency import spawn
from tthe.util.tools import Tool, problems
from tthe.util.values import Json, head_and_tail, well_formed

PROGRAM = Program(Path(__file__).with_name("guest.py"))
ANSWER_CHARACTERS = 2**20
CHANNEL_CHARACTERS = 64 * 2**20
OPEN_CALLS = 256
POLL_SECONDS = 0.25
ADDRESS = re.compile(r" at 0x[0-9a-f]+")

_guests = threading.Semaphore(128)


def _call(tool: Tool, arguments: dict[str, Json]) -> Json:
    return tool.call(named=arguments)


def solve(
    domain: Domain,
    model: Model,
    harness: Harness,
    task: Task,
    draw: int = 0,
    use_tool: UseTool = _call,
) -> Trace:
    """A failure of the harness is the trace's status. One of the model or the sandbox is raised."""
    limits, rules = domain.experiment.limits, domain.experiment.rules_text
    # The clock stops while the model is awaited, and this ends a guest that spins meanwhile.
    quota = Quota(memory_mb=limits.memory_mb, cpu_seconds=limits.solve_seconds + 1)
    with _guests, domain.toolbox(task) as toolbox, domain.sandbox.start(PROGRAM, quota) as guest:
        tools = {tool.name: tool for tool in map(Tool, toolbox.functions)}
        examples = partial(nearest_examples, harness, task)
        broker = Broker(domain.experiment, model, tools, use_tool, draw, examples)
        shown = {"id": task.id, "prompt": task.prompt, "fields": dict(task.fields)}
        guest.send({"files": harness.code, "task": shown, "tools": list(tools), "rules": rules})
        status, text = _Conversation(guest, broker).hold()
        return Trace(
            task_id=task.id,
            harness=harness.key,
            status=status,
            detail="" if status == OK else _steady(text),
            working_seconds=broker.clock.working(),
            waiting_seconds=broker.clock.waiting(),
            answer=well_formed(toolbox.finish(text)) if status == OK else "",
            events=without_repeats(broker.events()),
            # How much a killed guest had printed depends on when it was killed.
            output=_steady(guest.output()) if status in (OK, "crashed") else "",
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

    def hold(self) -> tuple[str, str]:
        """The status, with the answer or else what went wrong."""
        try:
            while isinstance(message := self._next(), Calls):
                self._serve(message)
            ending = _ending(message)
        except GuestEnded as ended:
            ending = ended.status, ended.detail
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


def _ending(message: Done | Failed) -> tuple[str, str]:
    if isinstance(message, Failed):
        return message.status, message.detail
    if len(message.answer) > ANSWER_CHARACTERS:
        return "output_limit", f"an answer may have {ANSWER_CHARACTERS:,} characters"
    return OK, message.answer
