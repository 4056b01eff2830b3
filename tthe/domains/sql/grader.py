"""BIRD's rule: an answer is right when it returns the same set of rows as the gold query."""

from tthe.domains.base import Domain
from tthe.domains.sql.databases import Fetch, Result
from tthe.domains.sql.domain import SqlDomain
from tthe.models.types import Model
from tthe.scoring.grader import Grader
from tthe.tasks.types import Task
from tthe.util.values import Json

HASH_ONLY = Fetch(rows=0, whole=True)


class SqlGrader(Grader):
    domain: SqlDomain

    def __init__(self, domain: Domain, model: Model) -> None:
        super().__init__(domain, model)
        self._gold: dict[tuple[str, str], Result] = {}

    def grade(self, task: Task, answer: str, label: Json) -> float:
        gold = self._gold_result(task, str(label))
        if gold.error:
            return 0.0
        return float(self.domain.run_answer(task, answer, HASH_ONLY).key == gold.key)

    def fault(self, task: Task, label: Json) -> str | None:
        if error := self._gold_result(task, str(label)).error:
            return f"the gold query fails: {error}"
        return super().fault(task, label)

    def _gold_result(self, task: Task, query: str) -> Result:
        key = self.domain.fingerprint(task), query
        if key not in self._gold:
            self._gold[key] = self.domain.run_answer(task, query, HASH_ONLY)
        return self._gold[key]
