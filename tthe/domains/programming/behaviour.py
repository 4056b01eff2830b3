"""What a program does on the public tests."""

from collections.abc import Sequence
from contextlib import closing

from pydantic import BaseModel

from tthe.domains.evidence import FAILED, Outcome, Signal
from tthe.domains.executions import for_prompt
from tthe.domains.programming.outputs import normal
from tthe.domains.programming.problems import function_of, public_cases
from tthe.domains.programming.runner import Run, Runner
from tthe.domains.python_code import UNREADABLE, without_comments
from tthe.tasks.types import Task
from tthe.util.values import digest

SHOWN_CHARS = 300
SKIPPED = Run("skipped", error="Not run, since an earlier input ran out of time.")


class Seen(BaseModel):
    """A run, as far as it is stored."""

    status: str
    key: str
    text: str

    @classmethod
    def of(cls, run: Run, function: str | None) -> "Seen":
        if run.status != "ok":
            return cls(status=run.status, key=run.status, text=run.error)
        key = digest(normal(run.output, returned=bool(function)))[:16]
        return cls(status="ok", key=key, text=for_prompt(run.output.strip(), SHOWN_CHARS))


class Behaviour(BaseModel):
    public: list[Seen]
    failures: list[str]
    """An account of each public test that fails."""

    def outcome(self, code: str) -> Outcome:
        """Until programs are compared, only the same code is known to do the same."""
        if self.failures:
            return Outcome(key=FAILED, shown=self.failures[0], data=self.model_dump())
        shown = f"It passes {len(self.public)} of {len(self.public)} public tests."
        bare = without_comments(code)
        # Code that is too long to read as a tree may still have passed its tests.
        key = digest(bare) if bare != UNREADABLE else digest(code) if self.public else FAILED
        return Outcome(key=key, shown=shown, data=self.model_dump())

    def signals(self) -> list[Signal]:
        total, passed = len(self.public), len(self.public) - len(self.failures)
        return [
            health(self.public, "public tests"),
            Signal(
                name="public_tests",
                passed=passed == total if total else None,
                detail=f"{passed} of {total} pass",
            ),
        ]


def health(runs: Sequence[Seen], what: str) -> Signal:
    broken = [seen for seen in runs if seen.status != "ok"]
    detail = f"finishes on {len(runs) - len(broken)} of {len(runs)} {what}" if runs else ""
    detail += f"; first failure: {broken[0].text}" if broken else ""
    return Signal(name="health", passed=not broken if runs else None, detail=detail)


def until_timeout(runner: Runner, task: Task, code: str, inputs: Sequence[str]) -> list[Run]:
    """A run per input. A program that never ends costs one time limit, not one per input."""
    done = []
    with closing(runner.runs(code, function_of(task), inputs)) as runs:
        for run in runs:
            done.append(run)
            if run.status == "timeout":
                break
    return done + [SKIPPED] * (len(inputs) - len(done))


def observe(runner: Runner, task: Task, code: str) -> Behaviour:
    function, cases = function_of(task), public_cases(task)
    runs = until_timeout(runner, task, code, [case.input for case in cases])
    public = [Seen.of(run, function) for run in runs]
    failures = [
        f"It fails public test {number}.\nInput:\n{for_prompt(case.input, SHOWN_CHARS)}\n"
        f"Expected:\n{for_prompt(case.output, SHOWN_CHARS)}\nObserved:\n{seen.text}"
        for number, (case, run, seen) in enumerate(zip(cases, runs, public, strict=True), 1)
        if not case.passed_by(run, function)
    ]
    return Behaviour(public=public, failures=failures)
