"""The `datascience` domain: a question with an example in, a snippet of Python out."""

from collections.abc import Mapping, Sequence
from difflib import unified_diff
from pathlib import Path

from tthe.domains.base import Domain, Function
from tthe.domains.datascience import runner, signals
from tthe.domains.datascience.examples import COLUMNS, DS1000, Example, problem, snippet
from tthe.domains.datascience.libraries import environment, program
from tthe.domains.datascience.runner import Check, DataScienceOptions, Job, Runner
from tthe.domains.datascience.tools import SnippetTools
from tthe.domains.evidence import FAILED, Option, Outcome, Signal
from tthe.domains.python_code import without_comments
from tthe.experiment import Experiment
from tthe.sandboxes.base import Sandbox
from tthe.tasks.types import Record, Task
from tthe.util.templates import render
from tthe.util.values import Json, digest


class DataScienceDomain(Domain):
    Options = DataScienceOptions
    layouts = (DS1000,)
    columns = COLUMNS
    grader = "tthe.domains.datascience.grader:DataScienceGrader"
    one_right_outcome = True
    example = Path(__file__).with_name("example")
    stateful = False
    seed_harness = Path(__file__).with_name("seed.py").read_text()

    def __init__(self, experiment: Experiment, sandbox: Sandbox) -> None:
        super().__init__(experiment, sandbox)
        self.options = DataScienceOptions.model_validate(experiment.options)
        self.runner = Runner(sandbox, experiment.environment, self.options)

    # Tasks

    def task(self, record: Record) -> Task:
        return problem(record, self.experiment.tasks.fields)

    def prepare(self, tasks: Sequence[Task]) -> None:
        for task in {program(task, self.experiment.environment): task for task in tasks}.values():
            self.runner.run(task, Job(""))

    def fingerprint(self, task: Task) -> Json:
        return vars(environment(task, self.experiment.environment)), self.experiment.sandbox.image

    # Solving

    def tools(self, task: Task) -> Sequence[Function]:
        tools = SnippetTools(self.runner, task)
        return [tools.run, tools.selfcheck]

    def probes(self, task: Task, answers: Sequence[str]) -> Sequence[Function]:
        tools = SnippetTools(self.runner, task, answers)
        return [tools.run, tools.selfcheck, tools.after_answer]

    def guide(self, task: Task) -> str:
        rules, tools = self.background(task), super().guide(task)
        return render("domains/datascience/prompts/guide.md", rules=rules, tools=tools)

    def sample_calls(self, task: Task) -> Sequence[tuple[str, Mapping[str, Json]]]:
        code = "import os, random\nprint(os.listdir(), random.random())\nresult = open('left', 'w')"
        return [("run", {"script": code}), ("selfcheck", {"code": code})]

    # Evidence

    def present(self, answer: str) -> str:
        return without_comments(snippet(answer))

    def outcome(self, task: Task, answer: str) -> Outcome:
        check = self.runner.check(task, snippet(answer)).model_copy(update={"output": ""})
        if check.status == runner.FAILED:
            key = FAILED
        elif keys := check.keys:
            # A snippet that brings its own data does the same on the example, but not in a test.
            key = digest(keys, signals.supplied_variables(Example.of(task), snippet(answer)).passed)
        else:
            key = digest(self.present(answer))
        shown = "\n".join(f"{name}: {value}" for name, value in check.values.items())
        return Outcome(key=key, shown=check.error or shown or "It runs.", data=check.model_dump())

    def signals(self, task: Task, answer: str, outcome: Outcome) -> Sequence[Signal]:
        example, code, check = Example.of(task), snippet(answer), Check.model_validate(outcome.data)
        return [
            signals.health(check),
            signals.contract(example, code, check),
            signals.supplied_variables(example, code),
        ]

    def describe(self, task: Task, answer: str) -> str:
        # A plotting task's question is a comment in its example.
        setup = without_comments(Example.of(task).setup).removesuffix("\n    pass")
        return render("domains/datascience/prompts/describe.md", setup=setup, code=answer)

    # Judging

    def background(self, task: Task) -> str:
        packages = environment(task, self.experiment.environment).packages
        names = dict.fromkeys(package.partition(";")[0] for package in packages)
        return render("domains/datascience/prompts/background.md", packages=names)

    def rules_out(self, answer: str, outcome: Outcome, other: Outcome) -> bool:
        """Where outputs cannot be compared, two outcomes are only two spellings."""
        return all(item.data and Check.model_validate(item.data).keys for item in (outcome, other))

    def difference(self, task: Task, options: Sequence[Option]) -> str:
        results = [
            (f"Answer {number}", option.outcome.shown.split("\n"))
            for number, option in enumerate(options, 1)
            if option.outcome.key != FAILED and option.outcome.data["values"]
        ]
        return "\n".join(
            line
            for first_name, first in results[:1]
            for name, lines in results[1:]
            for line in unified_diff(first, lines, first_name, name, n=1, lineterm="")
        )
