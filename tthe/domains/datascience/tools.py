"""The data-science domain's tools, for harnesses and for agents."""

from collections.abc import Sequence
from dataclasses import dataclass

from tthe.domains.datascience.examples import snippet
from tthe.domains.datascience.runner import Check, Job, Runner
from tthe.domains.evidence import numbered
from tthe.tasks.types import Task
from tthe.util.values import Json


@dataclass(frozen=True)
class SnippetTools:
    runner: Runner
    task: Task
    answers: Sequence[str] = ()

    def run(self, script: str) -> Json:
        """Run a whole Python script with the task's packages. Nothing is defined beforehand.

        The result has `output` (what it printed) and `error` (None, or what went wrong).
        """
        result = self.runner.run(self.task, Job(script, script=True))
        return {"output": result.output, "error": result.error}

    def selfcheck(self, code: str) -> Json:
        """Insert a snippet after the example in the task's prompt, and run it.

        `status` is `ran`, `failed`, or `cannot_be_checked` where the prompt gives no concrete
        input, which is not a failure. `ran` does not mean right. `error` says why it is not `ran`.
        `values` shows each variable that the task asks for, and `output` is what was printed.
        """
        return _as_value(self.runner.check(self.task, snippet(code)))

    def after_answer(self, answer: int, code: str) -> Json:
        """Run one of the answers that you were shown, counted from 1, on the example, then `code`.

        The result is as for `selfcheck`.
        """
        return _as_value(
            self.runner.check(self.task, snippet(numbered(self.answers, answer)), code)
        )


def _as_value(check: Check) -> Json:
    values = {name: str(value) for name, value in check.values.items()}
    return {"status": check.status, "error": check.error, "values": values, "output": check.output}
