"""Where accuracy was lost: in the search, in selection, or in misleading signals."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

from tthe.evolution.steps import entries_of
from tthe.runs.history import Link
from tthe.runs.tables import CANDIDATES, VERDICTS
from tthe.scoring.labels import mean
from tthe.scoring.score import current_scores
from tthe.scoring.tables import GOLD_CHECKS
from tthe.store.tables import Row

RIGHT = 0.5
"""Where scores are graded, an answer counts as right from here up."""
BINS = 5


class SignalReliability(Row):
    name: str
    answers: int
    precision: float | None
    """Of the answers that it passed, the share that is right."""
    recall: float | None
    """Of the right answers, the share that it passed."""
    rejects_gold: float | None


class CalibrationBin(Row):
    low: float
    high: float
    answers: int
    belief: float
    score: float


class Diagnosis(Row):
    """Means over the tasks with usable gold. An oracle picks with gold in hand."""

    tasks: int
    committed: float
    oracle_final: float
    oracle_rounds: float
    oracle_tasks: float
    regret: float
    """`oracle_rounds` less `committed`."""
    unsolved: list[str]
    signals: list[SignalReliability]
    calibration: list[CalibrationBin]
    brier: float | None


@dataclass(frozen=True)
class _Batch:
    link: Link
    scores: dict[str, dict[str, float]]
    """Candidate -> task -> score."""

    @property
    def task_ids(self) -> list[str]:
        return list(self.scores[self.link.commit.winner])

    def total(self, candidate: str) -> float:
        return sum(self.scores[candidate].values())

    def final_pool(self) -> list[str]:
        return [row.name for row in self.link.partition.read(CANDIDATES) if row.final]

    def best_on(self, task_id: str) -> float:
        return max(scores[task_id] for scores in self.scores.values())


def diagnose(chain: Sequence[Link]) -> Diagnosis | None:
    """Of one batch or of many. None without labels."""
    batches = [batch for batch in map(_scored, chain) if batch.scores]
    if not batches:
        return None
    count = sum(len(batch.task_ids) for batch in batches)
    committed = sum(batch.total(batch.link.commit.winner) for batch in batches) / count
    best = sum(max(map(batch.total, batch.scores)) for batch in batches) / count
    per_task = {task: batch.best_on(task) for batch in batches for task in batch.task_ids}
    beliefs = [pair for batch in batches for pair in _beliefs(batch)]
    return Diagnosis(
        tasks=count,
        committed=committed,
        oracle_final=sum(max(map(batch.total, batch.final_pool())) for batch in batches) / count,
        oracle_rounds=best,
        oracle_tasks=fmean(per_task.values()),
        regret=best - committed,
        unsolved=[task for task, score in per_task.items() if score < RIGHT],
        signals=_reliability(batches),
        calibration=_calibration(beliefs),
        brier=mean((belief - score) ** 2 for belief, score in beliefs),
    )


def _scored(link: Link) -> _Batch:
    scores: dict[str, dict[str, float]] = {}
    for row in current_scores(link.partition) or ():
        if row.kind == "candidate" and row.candidate and row.gold_score is not None:
            scores.setdefault(row.candidate, {})[row.task_id] = row.gold_score
    return _Batch(link, scores)


def _beliefs(batch: _Batch) -> Iterator[tuple[float, float]]:
    graded = {
        (task, entry.answer(task)): batch.scores[name][task]
        for name, entry in entries_of(batch.link.partition).items()
        for task in batch.task_ids
    }
    for ruling in batch.link.partition.one(VERDICTS).rulings:
        for item in () if ruling.failure else ruling.beliefs:
            if (ruling.task_id, item.answer) in graded:
                yield item.belief, graded[ruling.task_id, item.answer]


def _calibration(beliefs: Sequence[tuple[float, float]]) -> list[CalibrationBin]:
    bins = defaultdict(list)
    for belief, score in beliefs:
        bins[min(BINS - 1, int(belief * BINS))].append((belief, score))
    return [
        CalibrationBin(
            low=number / BINS,
            high=(number + 1) / BINS,
            answers=len(pairs),
            belief=fmean(belief for belief, _ in pairs),
            score=fmean(score for _, score in pairs),
        )
        for number, pairs in sorted(bins.items())
    ]


def _reliability(batches: Sequence[_Batch]) -> list[SignalReliability]:
    """Each distinct answer counts once, however many candidates gave it."""
    seen: dict[str, dict[tuple[str, str], tuple[bool, bool]]] = defaultdict(dict)
    on_gold = defaultdict(list)
    for batch in batches:
        for name, entry in entries_of(batch.link.partition).items():
            for task, score in batch.scores[name].items():
                for signal in entry.attempts[task].evidence.signals:
                    if signal.passed is not None:
                        seen[signal.name][task, entry.answer(task)] = signal.passed, score >= RIGHT
        for check in batch.link.partition.read(GOLD_CHECKS):
            for signal in check.gold_signals:
                on_gold[signal.name].append(None if signal.passed is None else not signal.passed)
    return [
        SignalReliability(
            name=name,
            answers=len(answers),
            precision=mean(right for passed, right in answers.values() if passed),
            recall=mean(passed for passed, right in answers.values() if right),
            rejects_gold=mean(on_gold[name]),
        )
        for name, answers in sorted(seen.items())
    ]
