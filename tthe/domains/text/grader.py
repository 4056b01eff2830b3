"""Labels and JSON are right when they have the gold's content."""

from tthe.domains.evidence import FAILED
from tthe.domains.text.domain import TextDomain
from tthe.scoring.grader import Grader
from tthe.tasks import spreadsheets
from tthe.tasks.types import Task
from tthe.util.values import Json, as_text


class TextGrader(Grader):
    domain: TextDomain

    def grade(self, task: Task, answer: str, label: Json) -> float:
        given, gold = (self.domain.outcome(task, x) for x in (answer, self.reference(task, label)))
        return float(given.key == gold.key != FAILED)

    def reference(self, task: Task, label: Json) -> str:
        return as_text(label) if self.domain.schema else spreadsheets.as_text(label)

    def fault(self, task: Task, label: Json) -> str | None:
        gold = self.domain.outcome(task, self.reference(task, label))
        return f"the gold is no possible answer. {gold.shown}" if gold.key == FAILED else None
