"""The `programming` domain: a problem statement in, one Python program out."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from tthe.domains.base import Domain, Function
from tthe.domains.evidence import Option, Outcome, Signal
from tthe.domains.programming.behaviour import Behaviour, observe
from tthe.domains.programming.comparing import Comparer, difference
from tthe.domains.programming.problems import COLUMNS, LIVECODEBENCH, problem
from tthe.domains.programming.runner import ProgrammingOptions, Runner
from tthe.domains.programming.tools import LISTED_CHARS, ProgramTools
from tthe.domains.python_code import without_comments
from tthe.experiment import Experiment
from tthe.sandboxes.base import Sandbox
from tthe.tasks.types import Record, Task
from tthe.util.templates import render
from tthe.util.values import Json


class ProgrammingDomain(Domain):
    Options = ProgrammingOptions
    layouts = (LIVECODEBENCH,)
    columns = COLUMNS
    grader = "tthe.domains.programming.grader:ProgrammingGrader"
    one_right_outcome = True
    example = Path(__file__).with_name("example")
    stateful = False
    seed_harness = Path(__file__).with_name("seed.py").read_text()

    def __init__(self, experiment: Experiment, sandbox: Sandbox) -> None:
        super().__init__(experiment, sandbox)
        self.options = ProgrammingOptions.model_validate(experiment.options)
        self.runner = Runner(sandbox, experiment.environment, self.options)
        self._comparer = Comparer(self.runner)

    # Tasks

    def task(self, record: Record) -> Task:
        return problem(record, self.experiment.tasks.fields)

    def prepare(self, tasks: Sequence[Task]) -> None:
        self.runner.run("", None, "")

    def fingerprint(self, task: Task) -> Json:
        """Tools see nothing but the task and the environment, so experiments share results."""
        return self.experiment.sandbox.image

    # Solving

    def tools(self, task: Task) -> Sequence[Function]:
        tools = ProgramTools(self.runner, task)
        return [tools.run, tools.public_tests, tools.stress]

    def probes(self, task: Task, answers: Sequence[str]) -> Sequence[Function]:
        tools = ProgramTools(self.runner, task, answers, LISTED_CHARS)
        return [tools.run, tools.run_answer, tools.public_tests]

    def guide(self, task: Task) -> str:
        rules, tools = self.background(task), super().guide(task)
        return render("domains/programming/prompts/guide.md", rules=rules, tools=tools)

    def sample_calls(self, task: Task) -> Sequence[tuple[str, Mapping[str, Json]]]:
        code = "import os; print(os.path.exists('left')); open('left', 'w')"
        return [(name, {"code": code}) for name in ("run", "public_tests", "stress")]

    # Evidence

    def present(self, answer: str) -> str:
        return without_comments(answer)

    def outcome(self, task: Task, answer: str) -> Outcome:
        return observe(self.runner, task, answer).outcome(answer)

    def together(
        self,
        task: Task,
        answers: Sequence[str],
        outcomes: Sequence[Outcome],
        ask: Callable[[str], str],
    ) -> Sequence[Outcome]:
        # That judge promises to work with no model.
        if self.experiment.judge.kind == "signals":
            return outcomes
        return self._comparer.outcomes(task, answers, outcomes, ask)

    def signals(self, task: Task, answer: str, outcome: Outcome) -> Sequence[Signal]:
        return Behaviour.model_validate(outcome.data).signals()

    def describe(self, task: Task, answer: str) -> str:
        return render("domains/programming/prompts/describe.md", code=answer)

    # Judging

    def background(self, task: Task) -> str:
        return render(
            "domains/programming/prompts/background.md",
            seconds=f"{self.options.test_seconds:g}",
            memory_mb=self.options.memory_mb,
            packages=self.experiment.environment.packages,
        )

    def rules_out(self, answer: str, outcome: Outcome, other: Outcome) -> bool:
        """Without generated inputs, two outcomes are only two spellings."""
        return bool((other.data or {}).get("inputs"))

    def difference(self, task: Task, options: Sequence[Option]) -> str:
        return difference([option.outcome for option in options])
