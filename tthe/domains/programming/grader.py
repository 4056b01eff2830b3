"""LiveCodeBench's rule: a program is right when it passes every public and hidden test.

The official grader mocks standard input, wraps a program in a function (which breaks `global`),
limits wall time, and lets tests share one module. None of that is so here.
"""

from contextlib import closing

from tthe.domains.programming.domain import ProgrammingDomain
from tthe.domains.programming.gold_tests import hidden_cases
from tthe.domains.programming.problems import Case, function_of, public_cases
from tthe.scoring.grader import Grader
from tthe.tasks.types import Record, Task
from tthe.util.values import Json


class ProgrammingGrader(Grader):
    domain: ProgrammingDomain

    def label(self, record: Record) -> Json | None:
        """The tests stay encoded until they are run, since they are then many times larger."""
        tests, solution = record.values.get("hidden_tests"), super().label(record)
        if isinstance(tests, str) and not tests.strip():
            tests = None
        return None if tests is solution is None else {"tests": tests, "solution": solution}

    def grade(self, task: Task, answer: str, label: Json) -> float:
        """Only inputs go into the sandbox. Outputs are compared here."""
        function, cases = function_of(task), _cases(task, label)
        inputs = [case.input for case in cases]
        with closing(self.domain.runner.runs(answer, function, inputs)) as runs:
            pairs = zip(cases, runs, strict=True)
            return float(all(case.passed_by(run, function) for case, run in pairs))

    def reference(self, task: Task, label: Json) -> str | None:
        return None if label["solution"] is None else str(label["solution"])

    def fault(self, task: Task, label: Json) -> str | None:
        try:
            if label["tests"] is None or not _cases(task, label):
                return "it has no hidden tests"
        except ValueError as error:
            return f"its hidden tests cannot be read: {error}"
        return super().fault(task, label)


def _cases(task: Task, label: Json) -> list[Case]:
    return [*public_cases(task), *hidden_cases(label["tests"], function_of(task))]
