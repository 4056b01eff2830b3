"""Where accuracy was lost: in the search, in selection, or in misleading signals."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from tthe.evolution.observe import Attempt
from tthe.evolution.steps import candidates_of
from tthe.runs.history import Link
from tthe.runs.tables import CANDIDATES, VERDICTS
from tthe.scoring.labels import mean
from tthe.scoring.tables import GOLD_CHECKS, GoldCheck, Score
from tthe.store.tables import Row

RIGHT = 0.5
"""Where scores are graded, an answer counts as right from here up."""
BINS = 5

Graded = Sequence[tuple[Attempt, float]]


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


class Findings(Row):
    """What a diagnosis needs of one batch. The first three are sums over its tasks."""

    committed: float
    best_final: float
    best: float
    best_by_task: dict[str, float]
    beliefs: list[tuple[float, float]]
    """Each with the score of its answer."""
    signals: dict[str, list[tuple[bool, bool]]]
    """For each distinct answer: whether the signal passed it, and whether it is right."""
    rejects_gold: dict[str, list[bool]]


def findings_of(link: Link, rows: Sequence[Score]) -> Findings | None:
    """None without labels."""
    scores: dict[str, dict[str, float]] = {}
    for row in rows:
        if row.kind == "candidate" and row.candidate and row.gold_score is not None:
            scores.setdefault(row.candidate, {})[row.task_id] = row.gold_score
    if not scores:
        return None
    partition, winner = link.partition, link.commit.winner
    totals = {name: sum(own.values()) for name, own in scores.items()}
    final = [row.name for row in partition.read(CANDIDATES) if row.final]
    answers = [
        (candidate.attempts[task], score)
        for name, candidate in candidates_of(partition).items()
        for task, score in scores[name].items()
    ]
    return Findings(
        committed=totals[winner],
        best_final=max(totals[name] for name in (winner, *final)),
        best=max(totals.values()),
        best_by_task={task: max(own[task] for own in scores.values()) for task in scores[winner]},
        beliefs=list(_beliefs(link, answers)),
        signals=_signals(answers),
        rejects_gold=_rejections(partition.read(GOLD_CHECKS)),
    )


def diagnose(batches: Sequence[Findings]) -> Diagnosis | None:
    """Of one batch or of many."""
    if not batches:
        return None
    per_task = {task: score for batch in batches for task, score in batch.best_by_task.items()}
    count, beliefs = len(per_task), [pair for batch in batches for pair in batch.beliefs]
    committed = sum(batch.committed for batch in batches) / count
    best = sum(batch.best for batch in batches) / count
    return Diagnosis(
        tasks=count,
        committed=committed,
        oracle_final=sum(batch.best_final for batch in batches) / count,
        oracle_rounds=best,
        oracle_tasks=fmean(per_task.values()),
        regret=best - committed,
        unsolved=[task for task, score in per_task.items() if score < RIGHT],
        signals=[_reliability(n, batches) for n in sorted({n for b in batches for n in b.signals})],
        calibration=_calibration(beliefs),
        brier=mean((belief - score) ** 2 for belief, score in beliefs),
    )


def _beliefs(link: Link, answers: Graded) -> Iterator[tuple[float, float]]:
    graded = {(attempt.solve.task_id, attempt.solve.answer): score for attempt, score in answers}
    for ruling in link.partition.one(VERDICTS).rulings:
        for item in () if ruling.failure else ruling.beliefs:
            if (ruling.task_id, item.answer) in graded:
                yield item.belief, graded[ruling.task_id, item.answer]


def _signals(answers: Graded) -> dict[str, list[tuple[bool, bool]]]:
    """Each distinct answer counts once, however many candidates gave it."""
    seen: dict[str, dict[tuple[str, str], tuple[bool, bool]]] = defaultdict(dict)
    for attempt, score in answers:
        for signal in attempt.evidence.signals:
            if signal.passed is not None:
                answer = attempt.solve.task_id, attempt.solve.answer
                seen[signal.name][answer] = signal.passed, score >= RIGHT
    return {name: list(own.values()) for name, own in seen.items()}


def _rejections(checks: Sequence[GoldCheck]) -> dict[str, list[bool]]:
    found = defaultdict(list)
    for signal in (signal for check in checks for signal in check.gold_signals):
        if signal.passed is not None:
            found[signal.name].append(not signal.passed)
    return found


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


def _reliability(name: str, batches: Sequence[Findings]) -> SignalReliability:
    answers = [answer for batch in batches for answer in batch.signals.get(name, ())]
    return SignalReliability(
        name=name,
        answers=len(answers),
        precision=mean(right for passed, right in answers if passed),
        recall=mean(passed for passed, right in answers if right),
        rejects_gold=mean(found for batch in batches for found in batch.rejects_gold.get(name, ())),
    )
