"""What a run achieved, read from the store alone."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from tthe.runs.history import History, Link, history, links
from tthe.runs.rows import Decision
from tthe.runs.spending import evolution_usage, tokens_by_role
from tthe.runs.tables import CANDIDATES, VERDICTS
from tthe.scoring.diagnosis import Diagnosis, diagnose
from tthe.scoring.labels import mean
from tthe.scoring.notes import data_note, doubt_note
from tthe.scoring.score import SERVED_SCORES, current_scores
from tthe.scoring.tables import GOLD_CHECKS, HEADLINE, Score
from tthe.store.store import Store
from tthe.store.tables import Row


class BatchSummary(Row):
    batch: int
    tasks: int
    incoming: str
    committed: str
    winner: str
    reason: str
    judge_failed: bool
    stale: bool
    proposals: dict[str, int]
    """By state: valid, unchanged, out, failed."""
    setbacks: dict[str, int]
    """Why proposals failed or were out."""
    scores: dict[str, float | None]
    diagnosis: Diagnosis | None


class Summary(Row):
    """Stale batches are listed, and count towards nothing."""

    experiment: str
    batches: list[BatchSummary]
    scores: dict[str, float | None]
    scored_tasks: int
    broken_gold: dict[str, str]
    doubted_gold: dict[str, str]
    """Gold that is scored, though a right answer may fail against it."""
    data: list[str]
    """Which data the scores are of."""
    diagnosis: Diagnosis | None
    tokens: dict[str, int]
    harness: str
    """Where the latest commit's source lies. A rollback is a commit too."""
    in_service: str
    waiting: str | None
    """The winner that awaits approval."""
    decisions: list[Decision]
    served_score: float | None
    """Of the answers that `tthe watch` wrote out, on those tasks alone."""
    caveats: list[str]


def summarize(store: Store, name: str) -> Summary:
    chain = list(links(store, name))
    current = [link for link in chain if not link.stale]
    scores = [row for link in current for row in _scores(link)]
    checks = [c for link in current if _scores(link) for c in link.partition.read(GOLD_CHECKS)]
    served = [r for c in current if _scores(c) for r in c.partition.find(SERVED_SCORES) or ()]
    past = history(store, name)
    data = sorted({row.data for row in scores} - {""})
    doubts = {check.task_id: check.doubt for check in checks if check.doubt}
    return Summary(
        experiment=name,
        batches=list(map(_batch_summary, chain)),
        scores=headline_scores(scores),
        scored_tasks=sum(row.kind == "seed" and row.gold_score is not None for row in scores),
        broken_gold={check.task_id: check.fault for check in checks if check.fault},
        doubted_gold=doubts,
        data=data,
        diagnosis=diagnose(current),
        tokens=tokens_by_role(evolution_usage(link.partition for link in current)),
        harness=store.harnesses.locate(past.head.harness),
        in_service=past.in_service.harness,
        waiting=past.waiting.harness if past.waiting else None,
        decisions=past.decisions,
        served_score=mean(row.gold_score for row in served),
        caveats=[*_caveats(past, len(current)), *gold_caveats(data, doubts)],
    )


def gold_caveats(data: Sequence[str], doubts: Mapping[str, str]) -> list[str]:
    return list(filter(None, [data_note(data), doubt_note(doubts)]))


def _caveats(past: History, batches: int) -> Iterator[str]:
    if past.waiting:
        yield (
            f"{past.waiting.harness[:12]} waits for `tthe approve`, and "
            f"{past.in_service.harness[:12]} is in service. The prequential and transductive "
            "scores are those of the winners, approved or not."
        )
    for decision in past.decisions:
        if decision.kind != "approve" and decision.by == "person" and decision.after < batches:
            event = "a rollback to" if decision.kind == "rollback" else "the hand edit"
            yield (
                f"Batch {decision.after} follows {event} {decision.harness[:12]}. A person "
                "chose that, and may have seen labels, so later scores are not those of "
                "evolution alone."
            )


def headline_scores(rows: Sequence[Score]) -> dict[str, float | None]:
    return {kind: mean(row.gold_score for row in rows if row.kind == kind) for kind in HEADLINE}


def _scores(link: Link) -> list[Score]:
    return [] if link.stale else current_scores(link.partition) or []


def _batch_summary(link: Link) -> BatchSummary:
    proposals = link.partition.read(CANDIDATES)[1:]
    setbacks = [row.reason.partition(":")[0] for row in proposals if row.reason]
    return BatchSummary(
        batch=link.batch,
        tasks=len(link.commit.task_hashes),
        incoming=link.commit.incoming,
        committed=link.commit.committed,
        winner=link.commit.winner,
        reason=link.commit.reason,
        judge_failed=link.partition.one(VERDICTS).failed,
        stale=link.stale,
        proposals=Counter(row.state for row in proposals),
        setbacks=Counter(setbacks),
        scores=headline_scores(_scores(link)),
        diagnosis=None if link.stale else diagnose([link]),
    )
