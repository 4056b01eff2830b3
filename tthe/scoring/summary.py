"""What a run achieved, read from the store alone."""

from collections import Counter
from collections.abc import Sequence

from tthe.evolution.chain import Link, links
from tthe.evolution.spending import evolution_usage, tokens_by_role
from tthe.registry import read_registration
from tthe.scoring.diagnosis import Diagnosis, diagnose
from tthe.scoring.labels import mean
from tthe.scoring.score import current_scores
from tthe.scoring.tables import GOLD_CHECKS, HEADLINE, Score
from tthe.store.rows import Row
from tthe.store.store import Store
from tthe.store.tables import CANDIDATES, VERDICTS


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
    diagnosis: Diagnosis | None
    tokens: dict[str, int]
    harness: str
    """Where the latest commit's source lies."""


def summarize(store: Store, name: str) -> Summary:
    chain = list(links(store, name))
    current = [link for link in chain if not link.stale]
    scores = [row for link in current for row in _scores(link)]
    checks = [c for link in current if _scores(link) for c in link.partition.read(GOLD_CHECKS)]
    seed = read_registration(store, name).seed_harness
    return Summary(
        experiment=name,
        batches=list(map(_batch_summary, chain)),
        scores=headline_scores(scores),
        scored_tasks=sum(row.kind == "seed" and row.gold_score is not None for row in scores),
        broken_gold={check.task_id: check.fault for check in checks if check.fault},
        diagnosis=diagnose(current),
        tokens=tokens_by_role(evolution_usage(link.partition for link in current)),
        harness=store.harnesses.locate(current[-1].commit.committed if current else seed),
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
