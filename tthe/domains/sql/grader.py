"""An answer is right when it returns what the gold query does, on the same data."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

from tthe.domains.evidence import Signal
from tthe.domains.sql.databases import Fetch, Result, of_same_data
from tthe.domains.sql.domain import SqlDomain
from tthe.domains.sql.matching import Expected, Place, Row
from tthe.domains.sql.ordering import Ordering, ordering
from tthe.scoring.grader import Grader, Marks
from tthe.tasks.types import Task
from tthe.util.values import Json

MOST_VALUES = 1_000_000
"""In a gold result under `meaning`. They must fit one message from the sandbox."""


class SqlGrader(Grader):
    domain: SqlDomain

    def data(self, tasks: Sequence[Task]) -> Mapping[str, str]:
        reader = self.domain.reader
        states = {name: reader.databases.state(name) for name in set(map(reader.database, tasks))}
        return {task.id: states[reader.database(task)] for task in tasks}

    def grade(self, task: Task, answer: str, label: Json) -> float:
        return self._grades(task, [answer], str(label))[0] or 0.0

    def grade_together(self, task: Task, answers: Sequence[str], label: Json) -> Marks:
        state = self.data([task])[task.id]
        scores = self._grades(task, answers, str(label))
        if self.data([task])[task.id] != state:
            state = f"{self.domain.reader.database(task)} at {datetime.now(UTC):%F %T} UTC"
        return Marks(scores, state)

    def fault(self, task: Task, label: Json) -> str | None:
        gold = self._alone(task, str(label))
        if gold.error:
            return f"the gold query fails: {gold.error}"
        if self.domain.match == "meaning" and math.prod(gold.shape) > MOST_VALUES:
            return f"the gold query returns more than {MOST_VALUES:,} values, too many to compare"
        return super().fault(task, label)

    def doubt(self, signals: Sequence[Signal]) -> str | None:
        failed = {signal.name: signal.detail for signal in signals if signal.passed is False}
        if "shape" in failed and "literals" in failed:
            return f"it returns nothing, and the data has {failed['literals']}"
        return None

    def _grades(self, task: Task, answers: Sequence[str], query: str) -> list[float | None]:
        """Each runs alone first, so that no endless query holds a transaction open for the rest."""
        gold = self._alone(task, query)
        results = {answer: self._alone(task, answer) for answer in answers}
        ran = {answer: result for answer, result in results.items() if not result.error}
        is_steady = of_same_data(result.stamp for result in (gold, *ran.values()))
        unsettled = self._near_misses(ran, gold) if is_steady else list(ran)
        settled = self._on_same_data(task, unsettled, query, gold) if unsettled else {}
        if gold.error or settled is None:
            return [None] * len(answers)
        return [float(settled.get(a, results[a].key == gold.key)) for a in answers]

    def _alone(self, task: Task, query: str) -> Result:
        return self.domain.reader.answers(task, [query], Fetch(0, match=self.domain.match))[0]

    def _on_same_data(
        self, task: Task, answers: Sequence[str], query: str, earlier: Result
    ) -> dict[str, bool] | None:
        """Whether each is right, in one transaction with the gold query. None if that fails."""
        reader, match = self.domain.reader, self.domain.match
        order = ordering(query, reader.dialect) if match == "meaning" else None
        breaks = order.tie_breaks(*earlier.shape) if order else []
        fetch = Fetch(0, match=match, values=MOST_VALUES)
        gold, *results = reader.answers(task, [query, *answers, *breaks], fetch)
        if gold.error:
            return None
        given = dict(zip(answers, results, strict=False))
        right = {answer: result.key == gold.key for answer, result in given.items()}
        if near := self._near_misses(given, gold):
            expected = _expected(gold, order, results[len(answers) :])
            right |= {answer: expected.is_met_by(_rows(given[answer])) for answer in near}
        return right

    def _near_misses(self, results: Mapping[str, Result], gold: Result) -> list[str]:
        """The answers of which only the rows themselves can tell whether they are right."""
        return [
            answer
            for answer, result in results.items()
            if self.domain.match == "meaning"
            and result.key != gold.key
            and result.shape == gold.shape
        ]


def _expected(gold: Result, order: Ordering | None, tie_breaks: Sequence[Result]) -> Expected:
    rows = _rows(gold)
    if order is None:
        return Expected([Place(len(rows), Counter(rows))])
    rising, falling = map(_rows, tie_breaks)
    with_ties = Expected(list(order.places(rising, falling, len(rows))))
    # Some queries take no further sort keys. Their order then counts row by row.
    return (
        with_ties if with_ties.is_met_by(rows) else Expected([Place(1, Counter([r])) for r in rows])
    )


def _rows(result: Result) -> list[Row]:
    return list(map(tuple, result.values))
