"""The `tools` domain."""

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field

from tthe.domains.base import Domain, Function, Toolbox
from tthe.domains.evidence import FAILED, Option, Outcome, Signal, numbered
from tthe.domains.tools.answer import Action, Answer, as_json, parsed
from tthe.domains.tools.claw.checkout import Checkout
from tthe.domains.tools.claw.suite import ClawSuite
from tthe.domains.tools.office.suite import COLUMNS, OfficeSuite
from tthe.domains.tools.services import Services, replay
from tthe.domains.tools.signals import signals
from tthe.experiment import Experiment
from tthe.sandboxes.base import Sandbox
from tthe.tasks.types import Record, Task
from tthe.util.templates import render
from tthe.util.tools import ToolError
from tthe.util.values import Json, digest, head_and_tail

ARGUMENT_CHARACTERS = 100_000
PROBE_CALLS = 20


class ProbeCall(BaseModel):
    model_config = ConfigDict(extra="forbid")

    tool: str
    arguments: dict[str, Any] = {}


class ToolsDomain(Domain):
    defaults: ClassVar[Mapping[str, Any]] = {"limits": {"model_calls": 40, "tokens": 1_000_000}}
    columns = COLUMNS
    grader = "tthe.domains.tools.grader:ToolsGrader"
    costly_review = True
    example = Path(__file__).with_name("example")
    seed_harness = Path(__file__).with_name("seed.py").read_text()

    def __init__(self, experiment: Experiment, sandbox: Sandbox) -> None:
        super().__init__(experiment, sandbox)
        checkout = Checkout.at(experiment.tasks.path)
        self.suite = ClawSuite(checkout, experiment) if checkout else OfficeSuite(self)

    def close(self) -> None:
        self.suite.close()

    def records(self) -> Iterable[Record]:
        return self.suite.records()

    def task(self, record: Record) -> Task:
        return self.suite.task(record)

    def prepare(self, tasks: Sequence[Task]) -> None:
        self.suite.prepare(tasks)

    def files(self) -> Sequence[Path]:
        return self.suite.files()

    def fingerprint(self, task: Task) -> Json:
        return self.suite.fingerprint(task)

    @contextmanager
    def toolbox(self, task: Task) -> Iterator[Toolbox]:
        with self.suite.start(task) as services:
            log = _Log(services)
            yield Toolbox([log.call_tool], log.answer)

    def sample_calls(self, task: Task) -> Sequence[tuple[str, Mapping[str, Json]]]:
        return [
            ("call_tool", {"name": tool["name"], "arguments": _sample(tool["input_schema"])})
            for tool in task.fields["tools"]
        ]

    def guide(self, task: Task) -> str:
        return render("domains/tools/guide.md")

    def present(self, answer: str) -> str:
        found = parsed(answer)
        if found is None:
            return "Not an answer: it has no message and log of actions."
        return render("domains/tools/answer.md", answer=found, as_json=as_json)

    def outcome(self, task: Task, answer: str) -> Outcome:
        """Equal changes and an equal message, however they were looked up or ordered."""
        found = parsed(answer)
        if found is None:
            return Outcome(key=FAILED, shown=self.present(answer))
        effects = self.suite.effects(task, found.actions)
        key = digest([_words(effect) for effect in effects], _words(found.message))
        lines = [head_and_tail(effect, 2000) for effect in effects]
        return Outcome(
            key=key, shown=head_and_tail("\n".join(lines), 6000) or "Nothing changed.", data=lines
        )

    def signals(self, task: Task, answer: str, outcome: Outcome) -> Sequence[Signal]:
        found = parsed(answer)
        return signals(task, found) if found else ()

    def describe(self, task: Task, answer: str) -> str:
        return render("domains/tools/describe.md", answer=answer)

    def background(self, task: Task) -> str:
        return render("domains/tools/background.md", fields=task.fields, as_json=as_json)

    def difference(self, task: Task, options: Sequence[Option]) -> str:
        made = [option.outcome.data or [] for option in options]
        lines = []
        for number, effects in enumerate(made, 1):
            for effect in dict.fromkeys(effects):
                times = effects.count(effect)
                if any(other.count(effect) != times for other in made):
                    repeated = f" ({times} times)" if times > 1 else ""
                    lines.append(f"Answer {number}{repeated}: {head_and_tail(effect, 600)}")
            if not effects:
                lines.append(f"Answer {number}: changed nothing")
        if all(effects == made[0] for effects in made):
            return "The answers made the same changes. Only their final messages differ."
        return head_and_tail("\n".join(["Changes that not all answers made:", *lines]), 8000)

    def probes(self, task: Task, answers: Sequence[str]) -> Sequence[Function]:
        def try_tools(
            calls: Annotated[list[ProbeCall], Field(min_length=1, max_length=PROBE_CALLS)],
            after_answer: int | None = None,
        ) -> Json:
            """Call the task's tools, in order, on a fresh copy of its services.

            With after_answer, that answer's actions are carried out first. Nothing is kept.
            """
            earlier = None if after_answer is None else parsed(numbered(answers, after_answer))
            with self.suite.start(task) as services:
                replay(services, earlier.actions if earlier else ())
                log = _Log(services)
                return [log.call_tool(call.tool, call.arguments) for call in calls]

        return [try_tools]


class _Log:
    """Stands between a harness and the services, so that the record of actions is the host's."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._actions: list[Action] = []
        self._lock = threading.Lock()

    def call_tool(self, name: str, arguments: dict[str, Any] | None = None) -> Json:
        """Call one of `task.fields["tools"]`. Returns `ok`, `status` and `result`."""
        if len(as_json([name, arguments])) > ARGUMENT_CHARACTERS:
            raise ToolError(f"A call has at most {ARGUMENT_CHARACTERS} characters of JSON.")
        # The call is made as it will be read back, so that a replay does the very same.
        recorded = parsed(str(Answer("", (Action(name, arguments or {}),))))
        if recorded is None:
            raise ToolError("The arguments are nested too deeply.")
        with self._lock:
            self._actions += replay(self._services, recorded.actions)
            return self._actions[-1].reply()

    def answer(self, message: str) -> str:
        with self._lock:
            did_anything = message.strip() or self._actions
            return str(Answer(message, tuple(self._actions))) if did_anything else ""


def _sample(schema: Json) -> dict[str, Json]:
    """An address passes for most required arguments, so some of these calls change state."""
    text, properties = "sample@example.com", schema.get("properties", {})
    return {
        name: [text] if properties.get(name, {}).get("type") == "array" else text
        for name in schema.get("required", ())
    }


def _words(text: str) -> list[str]:
    return text.casefold().split()
