"""What answers return, alone and side by side."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from tthe.domains.evidence import FAILED, Outcome
from tthe.domains.sql.databases import (
    Dialect,
    Fetch,
    Match,
    Result,
    failure,
    of_same_data,
    recorded_result,
)
from tthe.domains.sql.display import shown
from tthe.domains.sql.ordering import ordering
from tthe.domains.sql.reader import Reader
from tthe.domains.sql.text import without_comments
from tthe.tasks.types import Task
from tthe.util.values import Json, digest

KEPT_STAMPS = 100_000
UNRECORDED = ("stamp", "values")


class Outcomes:
    def __init__(self, reader: Reader, match: Callable[[], Match]) -> None:
        self._reader, self._match = reader, match
        self._stamps: dict[str, str] = {}
        """The data on which each answer had its outcome. A stored outcome must not vary with it."""

    def alone(self, task: Task, answer: str) -> Outcome:
        result = self._results(task, [answer])[0]
        if len(self._stamps) >= KEPT_STAMPS:
            self._stamps.clear()  # Without its stamp an answer is only run once more.
        self._stamps[digest(task.hash, answer, result.key)] = result.stamp
        return self._outcome(task, answer, result)

    def on_same_data(
        self, task: Task, answers: Sequence[str], outcomes: Sequence[Outcome]
    ) -> Sequence[Outcome]:
        """Unless all ran on the same data, they run again in one transaction.

        Those that failed stay out of it, so that no endless query holds it open.
        """
        pairs = list(zip(answers, outcomes, strict=True))
        ran = {answer: outcome.key for answer, outcome in pairs if outcome.key != FAILED}
        stamps = [self._stamps.get(digest(task.hash, *pair), "") for pair in ran.items()]
        if len(ran) < 2 or of_same_data(stamps):
            return outcomes
        again = dict(zip(ran, self._results(task, list(ran)), strict=True))
        return [self._outcome(task, a, again[a]) if a in again else own for a, own in pairs]

    def _results(self, task: Task, answers: Sequence[str]) -> list[Result]:
        return self._reader.answers(task, answers, Fetch(100, 50_000, self._match()))

    def _outcome(self, task: Task, answer: str, result: Result) -> Outcome:
        # Engines copy comments into column names and errors, so those come from a second run.
        if (bare := without_comments(answer, self._reader.dialect)) != answer.strip():
            clean = self._results(task, [bare])[0]
            if result.error:
                result = failure(clean.error or "the query fails with its comments")
            else:
                result = replace(result, columns=clean.columns or ["?"] * len(result.columns))
        data = {name: value for name, value in vars(result).items() if name not in UNRECORDED}
        return Outcome(key=FAILED if result.error else result.key, shown=shown(result), data=data)


def may_be_as_good(answer: str, dialect: Dialect, outcome: Outcome, other: Outcome) -> bool:
    """Whether `other` may be the answer's rows in another order, or another pick among ties."""
    right, rival, order = (
        recorded_result(outcome),
        recorded_result(other),
        ordering(answer, dialect),
    )
    is_cut = order is not None and order.is_cut
    is_alike = is_cut or right.truncated or _cells(right) == _cells(rival)
    return right.shape == rival.shape and is_alike


def _cells(result: Result) -> Counter[Json]:
    cells = (cell for row in result.rows for cell in row)
    return Counter(round(cell, 4) if isinstance(cell, float) else cell for cell in cells)
