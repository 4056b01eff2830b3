"""The programming domain's tools, for harnesses and for agents."""

from collections.abc import Sequence
from dataclasses import dataclass

from tthe.domains.evidence import numbered
from tthe.domains.executions import for_prompt
from tthe.domains.programming.behaviour import until_timeout
from tthe.domains.programming.generator import generate
from tthe.domains.programming.problems import function_of, public_cases
from tthe.domains.programming.runner import Run, Runner
from tthe.tasks.types import Task
from tthe.util.tools import ToolError
from tthe.util.values import Json

OUTPUT_CHARS = 100_000
LISTED_CHARS = 2000
MOST_GENERATED = 100


@dataclass(frozen=True)
class ProgramTools:
    runner: Runner
    task: Task
    answers: Sequence[str] = ()
    output_chars: int = OUTPUT_CHARS

    def run(self, code: str, stdin: str = "") -> Json:
        """Run a Python program with `stdin` as its input.

        In a function problem, code that defines the function is called with the arguments in
        `stdin`, one JSON value a line, and `output` is what it returns, as JSON.
        The result has `status` (`ok`, `error`, `timeout`, `out_of_memory`, ...), `output` and
        `error` (None, or what went wrong).
        """
        function = function_of(self.task)
        called = function if stdin.strip() and function and function in code else None
        return _as_value(self.runner.run(code, called, stdin), self.output_chars)

    def run_answer(self, answer: int, stdin: str) -> Json:
        """Run one of the answers that you were shown, counted from 1, as `run` would."""
        return self.run(numbered(self.answers, answer), stdin)

    def public_tests(self, code: str) -> Json:
        """Run a solution on the task's public tests.

        The result has `passed` and `total` (counts), and `tests`: for each, `input`, `expected`,
        `output`, `passed`, `status` and `error`. Long texts are shortened.
        """
        cases = public_cases(self.task)
        runs = until_timeout(self.runner, self.task, code, [case.input for case in cases])
        tests = [
            {
                "input": for_prompt(case.input, LISTED_CHARS),
                "expected": for_prompt(case.output, LISTED_CHARS),
                "passed": case.passed_by(run, function_of(self.task)),
                **_as_value(run, LISTED_CHARS),
            }
            for case, run in zip(cases, runs, strict=True)
        ]
        return {"passed": sum(t["passed"] for t in tests), "total": len(tests), "tests": tests}

    def stress(self, code: str, generator: str | None = None, count: int = 10) -> Json:
        """Run a solution on the inputs of a `generator`, which have no expected output.

        A generator is a program that reads a seed (0 to `count` - 1, at most 100) and prints one
        input. The result has `runs`: for each input, `input` (None if it is long), `input_size`,
        `status`, `output` and `error`. `dropped` says why a seed gave none. Without a generator
        there are no runs.
        """
        if not 1 <= count <= MOST_GENERATED:
            raise ToolError(f"stress: `count` must be from 1 to {MOST_GENERATED}")
        made = generate(self.runner, generator or "", count if generator else 0)
        results = until_timeout(self.runner, self.task, code, made.inputs)
        runs = [
            {
                "input": text if len(text) <= LISTED_CHARS else None,
                "input_size": len(text),
                **_as_value(run, LISTED_CHARS),
            }
            for text, run in zip(made.inputs, results, strict=True)
        ]
        # Harnesses that were evolved earlier read `unchecked`.
        return {"runs": runs, "dropped": made.dropped, "unchecked": []}


def _as_value(run: Run, limit: int) -> dict[str, Json]:
    output = for_prompt(run.output, limit)
    return {"status": run.status, "output": output, "error": run.error or None}
