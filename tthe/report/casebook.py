"""A run's whole casebook. Evolution itself keeps only the latest cases at hand."""

from collections.abc import Sequence

from tthe.evolution.casebook import CONFIDENT
from tthe.runs.history import Link
from tthe.runs.rows import Belief, Case
from tthe.runs.tables import CANDIDATE_CASES, CASES
from tthe.store.tables import Row


class CaseDetail(Row):
    task_id: str
    batch: int
    prompt: str
    reason: str
    feedback: str
    beliefs: list[Belief]
    """One answer for each outcome, the likeliest first."""
    upheld: bool
    """Whether the incoming harness's answer was found right."""
    is_settled: bool
    """Whether any answer was, so that it can serve as an example."""
    by_judge: bool
    """Whether the best answer is one that the judge wrote."""


def casebook_of(chain: Sequence[Link]) -> list[CaseDetail]:
    """Each case as the last review or search to touch it left it."""
    latest = {
        case.task_id: case
        for link in chain
        for table in (CASES, CANDIDATE_CASES)
        for case in link.partition.find(table) or ()
    }
    return [_detail(case) for case in latest.values() if case.beliefs]


def _detail(case: Case) -> CaseDetail:
    distinct, best = {belief.outcome: belief for belief in case.beliefs[::-1]}, case.best
    return CaseDetail(
        **case.model_dump(include={"task_id", "batch", "reason", "feedback"}),
        prompt=case.task.prompt,
        beliefs=sorted(distinct.values(), key=lambda belief: -belief.belief),
        upheld=case.beliefs[0].belief >= CONFIDENT,
        is_settled=best is not None and best.belief >= CONFIDENT,
        by_judge=best is not None and best is not case.beliefs[0] and best.answer == case.answer,
    )
