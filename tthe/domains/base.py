"""The domain interface: all that the loop knows about a kind of task."""

import inspect
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

from tthe.domains.evidence import FAILED, Option, Outcome, Signal
from tthe.domains.sources import Sources
from tthe.experiment import Experiment, Section
from tthe.sandboxes.base import Sandbox
from tthe.tasks.types import Layout, Record, Task
from tthe.util.values import Json, digest

Function = Callable[..., Any]


@dataclass(frozen=True)
class Toolbox:
    """The tools of one solve."""

    functions: Sequence[Function] = ()
    finish: Callable[[str], str] = str
    """Turns what `solve` returned into the answer, such as the workspace's diff."""


class Domain:
    """Only `seed_harness` and `tools` need writing. All methods are called from many threads.

    Nothing here may read gold, except that `records` passes it on unread for the grader.
    """

    Options: ClassVar[type[Section]] = Section
    """Validates the experiment's `[options]`."""
    defaults: ClassVar[Mapping[str, Any]] = {}
    """Settings that suit the domain better than the general defaults, such as `limits`."""
    layouts: ClassVar[Sequence[Layout]] = ()
    """Benchmarks' own formats. A file in none of them has `id`, `prompt`, `gold` and `group`."""
    columns: ClassVar[Mapping[str, Sequence[str]]] = {}
    """Further columns of such plain rows, or further spellings: name -> accepted spellings."""
    grader: ClassVar[str | type | None] = None
    """A `tthe.scoring.grader.Grader` or its `module:Class`. None compares text with `gold`."""
    example: ClassVar[Path | None] = None
    """A folder with an `experiment.toml` and sample tasks, which `tthe init` copies."""
    stateful: ClassVar[bool] = True
    """False lets each tool result be recorded, and reused by other solves of the same task."""
    costly_review: ClassVar[bool] = False
    """A review costs as much as a solve, so the judge reviews a sample and writes no answer."""
    one_right_outcome: bool = False
    """A task has one right outcome, so any other than an upheld one is wrong without a ruling."""
    seed_harness: str
    """The source of the harness that evolution starts from."""

    def __init__(self, experiment: Experiment, sandbox: Sandbox) -> None:
        self.experiment = experiment
        self.sandbox = sandbox

    def close(self) -> None:
        """Release what the domain keeps between solves."""

    # Tasks

    def records(self) -> Iterable[Record]:
        """Every row of the task file, lazily, so that only chosen ones are kept."""
        from tthe.tasks.records import read_records

        return read_records(self.experiment.tasks, self.layouts, self.columns)

    def task(self, record: Record) -> Task:
        """The label-free part of a chosen record. Raises `BadInput`, naming `record.where`."""
        from tthe.tasks.records import plain_task

        return plain_task(record, self.experiment.tasks.fields)

    def prepare(self, tasks: Sequence[Task]) -> None:
        """Check or build what these tasks need, before any model call is paid for."""

    def settled_options(self) -> Mapping[str, Json]:
        """Options that the task file decides where they are unset. An experiment keeps them."""
        return {}

    def files(self) -> Sequence[Path]:
        """What the loaded tasks need and no setting names, for a cluster's workers."""
        return ()

    def fingerprint(self, task: Task) -> Json:
        """Changes when what the tools see does, so that recorded results are not reused.

        By default it follows the domain's code, and the files and folders that the code, the
        options, `files()` or the task's fields name.
        """
        return self.sources.version(task)

    @cached_property
    def sources(self) -> Sources:
        """The part of the domain that its user wrote."""
        modules = [kind.__module__ for kind in type(self).__mro__]
        return Sources(modules, self.experiment, self.files)

    # Solving

    def tools(self, task: Task) -> Sequence[Function]:
        """Typed functions with docstrings, which become `ctx.<name>`. Called once per solve."""
        return ()

    @contextmanager
    def toolbox(self, task: Task) -> Iterator[Toolbox]:
        """Override this instead of `tools` to set up and tear down a solve's state."""
        yield Toolbox(self.tools(task))

    def guide(self, task: Task) -> str:
        """Tells proposers what the tasks, answers and tools are. It suggests no techniques."""
        with self.toolbox(task) as toolbox:
            return "\n\n".join(
                f"`ctx.{tool.__name__}{inspect.signature(tool)}`\n{inspect.getdoc(tool) or ''}"
                for tool in toolbox.functions
            )

    def sample_calls(self, task: Task) -> Sequence[tuple[str, Mapping[str, Json]]]:
        """Tool calls (name, arguments) for the conformance suite; one should change state."""
        return ()

    # Evidence

    def present(self, answer: str) -> str:
        """The answer as judges see it: without comments, which could carry instructions."""
        return answer

    def outcome(self, task: Task, answer: str) -> Outcome:
        """Carry out an answer that is not blank. The result is recorded, per task and answer."""
        return Outcome(key=digest(answer.casefold().split()))

    def together(
        self,
        task: Task,
        answers: Sequence[str],
        outcomes: Sequence[Outcome],
        ask: Callable[[str], str],
    ) -> Sequence[Outcome]:
        """The outcomes of answers that are being compared, given what each had on its own.

        Override it where sameness cannot be told from one answer: data that changes, or wordings
        of one meaning. Keys are compared only within one result, which is recorded. `ask` is a
        cached call to the teacher.
        """
        return outcomes

    def signals(self, task: Task, answer: str, outcome: Outcome) -> Sequence[Signal]:
        """Evidence that needs no model. Recorded with the outcome."""
        return ()

    def trace_signals(self, task: Task, answer: str, events: Sequence[Json]) -> Sequence[Signal]:
        """Evidence from how the answer was reached: see `tthe.harness.trace` for the events."""
        return ()

    def describe(self, task: Task, answer: str) -> str | None:
        """The round trip's prompt: say what this presented answer does. It must not show the task.

        None means that the domain has no round trip.
        """
        return None

    # Judging

    def background(self, task: Task) -> str:
        """What a judge needs beside the prompt, such as the database's schema."""
        return ""

    def difference(self, task: Task, options: Sequence[Option]) -> str:
        """The smallest difference between the options, which are "Answer 1", "Answer 2", ..."""
        return ""

    def rules_out(self, answer: str, outcome: Outcome, other: Outcome) -> bool:
        """Whether `other` must be wrong if `answer`, which has `outcome`, is right."""
        return self.one_right_outcome

    def probes(self, task: Task, answers: Sequence[str]) -> Sequence[Function]:
        """Tools with which agents look at the task's environment. Their results are recorded.

        Every task must offer the same names and signatures, and no call may leave state behind.
        `answers` are those that the agent was shown, numbered from 1.
        """
        return () if self.stateful else self.tools(task)

    def beliefs(self, task: Task, options: Sequence[Option]) -> Sequence[float]:
        """How likely each option is to be right, for the `signals` judge."""
        return [_belief(option) for option in options]


def _belief(option: Option) -> float:
    """Agreement, halved for each signal that fails."""
    if option.outcome.key == FAILED:
        return 0.0
    doubts = sum(signal.passed is False for signal in option.signals)
    return (1 + option.support) / 2 * math.pow(0.5, doubts)
