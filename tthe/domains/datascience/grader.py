"""DS-1000's execution and string tests, or for users' rows, a test or a reference's results."""

import re
from dataclasses import replace

from tthe.domains.datascience.domain import DataScienceDomain
from tthe.domains.datascience.examples import Example, snippet
from tthe.domains.datascience.runner import Job, Result
from tthe.scoring.grader import Grader
from tthe.tasks.records import text_value
from tthe.tasks.types import Record, Task
from tthe.util.values import Json

_TESTS = """
test_execution({solution!r})
if "test_string" in globals():
    test_string({solution!r})
"""


class DataScienceGrader(Grader):
    domain: DataScienceDomain

    def label(self, record: Record) -> Json | None:
        """The reference is not trimmed, since a function's body begins with its indentation."""
        label = {name: text_value(record, name) for name in ("code_context", "test", "test_setup")}
        reference = super().label(record)
        if reference is None and not (label["code_context"] or label["test"]):
            return None
        return {**label, "reference": None if reference is None else str(reference)}

    def grade(self, task: Task, answer: str, label: Json) -> float:
        result = self._run(task, answer, label)
        if result.error or label["code_context"] or label["test"]:
            return float(result.error is None)
        expected = self._run(task, self.reference(task, label) or "", label)
        return float(_keys(result) == _keys(expected))

    def reference(self, task: Task, label: Json) -> str | None:
        reference: str | None = label["reference"]
        if reference and task.fields["function"] and not reference.startswith(tuple(" \t\r\n#")):
            return f"    {reference}"  # A CSV reader drops the spaces that begin a cell.
        return reference

    def fault(self, task: Task, label: Json) -> str | None:
        if (reference := self.reference(task, label)) is None:
            return None
        result = self._run(task, reference, label)
        if result.error:
            return f"the reference answer fails: {result.error}"
        if label["code_context"] or label["test"]:
            return None
        keys = _keys(result)
        if not keys or not all(map(keys.get, task.fields["outputs"])):
            return "the reference answer leaves no result that can be compared, so give a `test`"
        return super().fault(task, label)

    def _run(self, task: Task, answer: str, label: Json) -> Result:
        if label["code_context"]:
            job = Job(label["code_context"] + _TESTS.format(solution=snippet(answer)))
        else:
            example = Example.of(task, label["test_setup"])
            if label["test"] and not re.search(r"\bresult\b", label["test"]):
                example = replace(example, call="")  # The test calls the function itself.
            job = Job.on(example, snippet(answer), label["test"])
        return self.domain.runner.run(task, job, self.domain.options.test_seconds)


def _keys(result: Result) -> dict[str, str | None]:
    return {name: value.key for name, value in result.values.items()}
