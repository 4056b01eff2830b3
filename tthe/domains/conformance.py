"""Checks that a domain keeps the promises that the loop relies on. No model is called.

Run it with `tthe doctor EXPERIMENT`, or call `check` from a test.
"""

import inspect
import json
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from pathlib import Path
from typing import NoReturn

from pydantic_core import to_jsonable_python

from tthe.domains import domain_class
from tthe.domains.base import Domain, Function, Toolbox
from tthe.domains.loading import chosen_records, load_tasks
from tthe.errors import Stopped
from tthe.experiment_file import load_experiment
from tthe.harness.guest import Context
from tthe.harness.seed import seed_of
from tthe.harness.solve import solve
from tthe.harness.trace import OK
from tthe.sandboxes.choose import open_sandbox
from tthe.scoring.grader import Grader
from tthe.scoring.labels import grader_class
from tthe.tasks.types import Task
from tthe.util.concurrency import gather
from tthe.util.tools import Tool, awaited
from tthe.util.values import Json, canonical, head_and_tail

SAMPLE = 3
"""How many tasks the checks that run something try."""
MEETING_SECONDS = 10
TELLING_CHARACTERS = 30
"""A shorter reference, such as one choice of several, may well be part of its task."""


@dataclass(frozen=True)
class Finding:
    name: str
    passed: bool | None
    """None: the domain gave nothing to check, and `detail` says what is missing."""
    detail: str = ""


def check(experiment_path: Path | str, overrides: Sequence[str] = ()) -> list[Finding]:
    """One finding per check. Raises `BadInput` if the experiment or its tasks do not load."""
    experiment = load_experiment(Path(experiment_path), overrides)
    kind = domain_class(experiment.domain, experiment.folder)
    with (
        closing(open_sandbox(experiment.sandbox)) as sandbox,
        closing(kind(experiment, sandbox)) as domain,
    ):
        subject = _Subject(domain)
        domain.prepare(subject.sample)
        return [_finding(one, subject) for one in _CHECKS]


class _Unchecked(Exception):
    pass


class _CalledOut(Exception):
    """The code under check got as far as calling a model or a tool."""


class _NoModel:
    def ask(self, *_: object) -> NoReturn:
        raise _CalledOut


class _Subject:
    def __init__(self, domain: Domain) -> None:
        self.domain = domain
        self.tasks = load_tasks(domain)
        self.sample = self.tasks[:SAMPLE]
        self.records = {record.id: record for record in chosen_records(domain)}

    @cached_property
    def grader(self) -> Grader:
        return grader_class(self.domain)(self.domain, _NoModel())

    def label(self, task: Task) -> Json | None:
        return self.grader.label(self.records[task.id])

    def reference(self, task: Task) -> str | None:
        label = self.label(task)
        return None if label is None else self.grader.reference(task, label)


def _finding(one: Callable[[_Subject], Iterator[str]], subject: _Subject) -> Finding:
    name = one.__name__.lstrip("_")
    try:
        problem = next(one(subject), None)
    except _Unchecked as reason:
        return Finding(name, None, str(reason))
    except Stopped:
        raise
    except Exception as error:
        problem = f"{type(error).__name__}: {error}"
    return Finding(name, problem is None, head_and_tail(problem or "", 1000))


def _no_gold_in_tasks(subject: _Subject) -> Iterator[str]:
    domain = subject.domain
    labelled = [task for task in subject.tasks if subject.label(task) is not None]
    if not labelled:
        raise _Unchecked("No task has a label.")
    for task, other in zip(labelled, [*labelled[1:], labelled[0]], strict=True):
        record = subject.records[task.id]
        # Both, since two tasks may have the same gold.
        for gold in (subject.records[other.id].values.get("gold"), None):
            if domain.task(replace(record, values={**record.values, "gold": gold})) != task:
                yield f"Task {task.id} changes with its gold."
    for task in labelled[:SAMPLE]:
        reference = (subject.reference(task) or "").strip()
        shown = canonical([task.prompt, dict(task.fields), domain.background(task)])
        shown += canonical(domain.guide(task))
        if len(reference) >= TELLING_CHARACTERS and json.dumps(reference)[1:-1] in shown:
            yield f"The reference answer of task {task.id} is in what agents are shown."


def _tasks_are_stable(subject: _Subject) -> Iterator[str]:
    """A second domain object stands for the process that resumes a run."""
    domain = subject.domain
    with closing(type(domain)(domain.experiment, domain.sandbox)) as second:
        if [task.hash for task in load_tasks(second)] != [task.hash for task in subject.tasks]:
            yield "Loading the tasks twice gives different tasks."
        second.prepare(subject.sample)
        for task in subject.sample:
            if canonical(second.fingerprint(task)) != canonical(domain.fingerprint(task)):
                yield f"The fingerprint of task {task.id} changes between loads."


def _tools_are_described(subject: _Subject) -> Iterator[str]:
    for task in subject.sample:
        with subject.domain.toolbox(task) as toolbox:
            yield from _undescribed(toolbox.functions)
            for tool in map(Tool.of, toolbox.functions):
                if hasattr(Context, tool.name):
                    yield f"A tool named `{tool.name}` would hide `ctx.{tool.name}`."


def _undescribed(functions: Sequence[Function]) -> Iterator[str]:
    tools = [Tool.of(function) for function in functions]
    for tool, function in zip(tools, functions, strict=True):
        if [other.name for other in tools].count(tool.name) > 1 or not tool.name.isidentifier():
            yield f"`{tool.name}` needs a name of its own."
        if not tool.description:
            yield f"`{tool.name}` has no docstring."
        for parameter in inspect.signature(function).parameters.values():
            by_name = parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
            if parameter.annotation is parameter.empty or not by_name:
                yield f"`{parameter}` of `{tool.name}` must be a named parameter with a type."
        canonical(tool.specification())


def _sampled(subject: _Subject) -> list[Task]:
    tasks = [task for task in subject.sample if subject.domain.sample_calls(task)]
    if not tasks:
        raise _Unchecked("Tools are called only as the domain's `sample_calls` says.")
    return tasks


def _results(domain: Domain, task: Task, toolbox: Toolbox) -> list[Json]:
    tools = {tool.name: tool for tool in map(Tool.of, toolbox.functions)}
    return [tools[name].call(dict(named)) for name, named in domain.sample_calls(task)]


def _results_are_json(subject: _Subject) -> Iterator[str]:
    """A run turns any other object into text, which may hold a memory address."""
    returned: list[object] = []

    def watched(function: Function) -> Function:
        @wraps(function)
        def watch(**arguments: object) -> object:
            value = function(**arguments)
            returned.append(awaited(value) if inspect.iscoroutine(value) else value)
            return returned[-1]

        return watch

    for task in _sampled(subject):
        with subject.domain.toolbox(task) as toolbox:
            _results(subject.domain, task, Toolbox([*map(watched, toolbox.functions)]))
    try:
        json.dumps(to_jsonable_python(returned), allow_nan=False)
    except ValueError as error:
        yield f"A tool returned something that is not JSON: {error}"


def _side_by_side(domain: Domain, task: Task) -> list[list[Json]]:
    """A domain may let only one solve in at a time, and the two then take turns."""
    both_open, turn = threading.Barrier(2), threading.Lock()

    def one(_: int) -> list[Json]:
        with domain.toolbox(task) as toolbox:
            with suppress(threading.BrokenBarrierError):
                both_open.wait(MEETING_SECONDS)
            with turn:
                return _results(domain, task, toolbox)

    return gather(one, range(2))


def _state_is_fresh(subject: _Subject) -> Iterator[str]:
    domain = subject.domain
    for task in _sampled(subject):
        first, beside = _side_by_side(domain, task)
        if beside != first:
            yield f"Two solves of task {task.id} at once get different results."
        with domain.toolbox(task) as later:
            if _results(domain, task, later) != first:
                yield f"A later solve of task {task.id} gets different results."
            if not domain.stateful and _results(domain, task, later) != first:
                yield f"`stateful` is False, but repeating calls of task {task.id} changes them."


def _outcomes_are_stable(subject: _Subject) -> Iterator[str]:
    domain = subject.domain

    def evidence(task: Task, answer: str) -> str:
        outcome, shown = domain.outcome(task, answer), domain.present(answer)
        signals = domain.signals(task, answer, outcome)
        parts = [outcome, signals, shown, domain.describe(task, shown), domain.background(task)]
        return canonical(to_jsonable_python(parts))

    for task in subject.sample:
        # Harnesses return nonsense too, and the domain has to take it.
        with domain.toolbox(task) as toolbox:
            nonsense = toolbox.finish("This is not much of an answer.")
        for answer in filter(None, [nonsense, subject.reference(task)]):
            if evidence(task, answer) != evidence(task, answer):
                yield f"One answer to task {task.id} gives different evidence each time."


def _probes_are_uniform(subject: _Subject) -> Iterator[str]:
    offered = set()
    for task in subject.sample:
        for answers in ([], ["One answer.", "Another."]):
            probes = subject.domain.probes(task, answers)
            yield from _undescribed(probes)
            offered.add(canonical([Tool.of(probe).specification() for probe in probes]))
    if len(offered) > 1:
        yield "The probes' names, docstrings or signatures depend on the task or the answers."


def _seed_harness_loads(subject: _Subject) -> Iterator[str]:
    """It is stopped at its first call, since that call's arguments are not the user's choice."""
    domain, nobody = subject.domain, _NoModel()
    seed = seed_of(domain.experiment, domain)
    try:
        trace = solve(domain, nobody, seed, subject.tasks[0], use_tool=nobody.ask)
    except _CalledOut:
        return
    if trace.status != OK:
        yield f"{trace.status}: {trace.detail}"


def _references_pass(subject: _Subject) -> Iterator[str]:
    labelled = [task for task in subject.sample if subject.label(task) is not None]
    try:
        for task in labelled:
            if fault := subject.grader.fault(task, subject.label(task)):
                yield f"Task {task.id}: {fault}"
    except _CalledOut:
        raise _Unchecked("The grader calls a model.") from None
    if not any(map(subject.reference, labelled)):
        raise _Unchecked("The first tasks have no reference answer.")


_CHECKS = (
    _no_gold_in_tasks,
    _tasks_are_stable,
    _tools_are_described,
    _results_are_json,
    _state_is_fresh,
    _outcomes_are_stable,
    _probes_are_uniform,
    _seed_harness_loads,
    _references_pass,
)
