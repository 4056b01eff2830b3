"""Scores for the `tools` domain. Both kinds carry out the recorded actions again."""

from pydantic import TypeAdapter

from tthe.domains.base import Domain
from tthe.domains.tools import gold_claw
from tthe.domains.tools.answer import parsed
from tthe.domains.tools.claw.suite import ClawSuite
from tthe.domains.tools.domain import ToolsDomain
from tthe.domains.tools.gold_rules import Rules
from tthe.domains.tools.office.suite import cell
from tthe.errors import BadInput
from tthe.models.types import Model
from tthe.scoring.grader import Grader
from tthe.tasks.types import Record, Task
from tthe.util.values import Json

_RULES = TypeAdapter(Rules)


class ToolsGrader(Grader):
    def __init__(self, domain: Domain, model: Model) -> None:
        super().__init__(domain, model)
        assert isinstance(domain, ToolsDomain)
        self._suite = domain.suite

    def label(self, record: Record) -> Json | None:
        if isinstance(self._suite, ClawSuite):
            return gold_claw.label(self._suite, record)
        return super().label(record)

    def grade(self, task: Task, answer: str, label: Json) -> float:
        found = parsed(answer)
        if found is None:
            return 0.0
        if isinstance(self._suite, ClawSuite):
            return gold_claw.grade(self._suite, self.model, task, found)
        first = self._suite.setup(task).state
        last = self._suite.final_state(task, found.actions)
        return _rules(task, label).score(first, last, found.message)

    def reference(self, task: Task, label: Json) -> str | None:
        """claw-eval's reference solutions are prose, which cannot be carried out."""
        found = None if isinstance(self._suite, ClawSuite) else _rules(task, label).reference
        return str(found) if found else None

    def fault(self, task: Task, label: Json) -> str | None:
        try:
            return super().fault(task, label)
        except BadInput as error:
            return str(error)


def _rules(task: Task, label: Json) -> Rules:
    return cell(_RULES, label, f"`gold` of task {task.id}")
