"""What a run achieved, read from the store alone."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean

from tthe.runs.digests import Spending, by_role, digested, merged, spending
from tthe.runs.history import History, Link, history
from tthe.runs.rows import Decision
from tthe.runs.spending import evolution_usage
from tthe.runs.tables import CANDIDATES, VERDICTS
from tthe.scoring.diagnosis import Diagnosis, Findings, diagnose, findings_of
from tthe.scoring.labels import mean
from tthe.scoring.notes import data_note, doubt_note
from tthe.scoring.score import SERVED_SCORES, current_scores
from tthe.scoring.tables import GOLD_CHECKS, HEADLINE, LABELS, SCORES, Score
from tthe.store.store import Store
from tthe.store.tables import Row
from tthe.util.formatting import counted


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
    parts: dict[str, dict[str, float]]
    """By kind, the mean score on each part of an answer, such as a record's fields."""
    scored_tasks: int
    broken_gold: dict[str, str]
    doubted_gold: dict[str, str]
    """Gold that is scored, though a right answer may fail against it."""
    data: list[str]
    """Which data the scores are of."""
    feedback: int
    """How many cases took the owner's feedback."""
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


class Digest(Row):
    """All that a summary needs of one batch. A stale one has no scores."""

    summary: BatchSummary
    is_scored: bool
    scores: dict[str, dict[str, float]]
    """By kind and task."""
    parts: list[tuple[str, str, float]]
    broken_gold: dict[str, str]
    doubted_gold: dict[str, str]
    data: list[str]
    served: list[float | None]
    findings: Findings | None
    spending: Spending


def summarize(store: Store, name: str) -> Summary:
    past = history(store, name)
    return summary_of(store, name, past, list(map(digest_of, past.links)))


def summary_of(store: Store, name: str, past: History, digests: Sequence[Digest]) -> Summary:
    current = [digest for digest in digests if not digest.summary.stale]
    data = sorted({state for digest in current for state in digest.data})
    doubts = {task: why for digest in current for task, why in digest.doubted_gold.items()}
    feedback = sum(link.commit.feedback for link in past.chain)
    roles = by_role(merged(digest.spending for digest in current))
    return Summary(
        experiment=name,
        batches=[digest.summary for digest in digests],
        scores={k: mean(s for d in current for s in d.scores[k].values()) for k in HEADLINE},
        parts=_mean_parts(part for digest in current for part in digest.parts),
        scored_tasks=sum(len(digest.scores["seed"]) for digest in current),
        broken_gold={task: why for d in current for task, why in d.broken_gold.items()},
        doubted_gold=doubts,
        data=data,
        feedback=feedback,
        diagnosis=diagnose([digest.findings for digest in current if digest.findings]),
        tokens={role: total.tokens for role, (_, total) in roles.items()},
        harness=_locate(store, past.head.harness),
        in_service=past.in_service.harness,
        waiting=past.waiting.harness if past.waiting else None,
        decisions=past.decisions,
        served_score=mean(score for digest in current for score in digest.served),
        caveats=[*_caveats(past, feedback), *gold_caveats(data, doubts)],
    )


def digest_of(link: Link) -> Digest:
    gold = (LABELS, GOLD_CHECKS, SERVED_SCORES, SCORES)
    return digested(link, Digest, lambda: _digest(link), gold)


def headline_scores(rows: Sequence[Score]) -> dict[str, float | None]:
    return {kind: mean(row.gold_score for row in rows if row.kind == kind) for kind in HEADLINE}


def gold_caveats(data: Sequence[str], doubts: Mapping[str, str]) -> list[str]:
    return list(filter(None, [data_note(data), doubt_note(doubts)]))


def _locate(store: Store, key: str) -> str:
    return (store.manifests if store.manifests.has(key) else store.harnesses).locate(key)


def _caveats(past: History, feedback: int) -> Iterator[str]:
    if feedback:
        yield (
            f"This run had a person's feedback on {counted(feedback, 'case')}, so its scores are "
            "not those of evolution without labels."
        )
    if past.waiting:
        yield (
            f"{past.waiting.harness[:12]} waits for `tthe approve`, and "
            f"{past.in_service.harness[:12]} is in service. The scores are those of the winners, "
            "approved or not."
        )
    for decision in past.decisions:
        is_own = decision.kind != "approve" and decision.by == "person"
        if is_own and decision.after < len(past.chain):
            event = "a rollback to" if decision.kind == "rollback" else "the hand edit"
            yield (
                f"Batch {decision.after} follows {event} {decision.harness[:12]}. A person "
                "chose that, and may have seen labels, so later scores are not those of "
                "evolution alone."
            )


def _mean_parts(parts: Iterable[tuple[str, str, float]]) -> dict[str, dict[str, float]]:
    found: dict[str, dict[str, list[float]]] = {}
    for kind, name, score in parts:
        found.setdefault(kind, {}).setdefault(name, []).append(score)
    return {kind: {name: fmean(own[name]) for name in own} for kind, own in found.items()}


def _digest(link: Link) -> Digest:
    partition = link.partition
    rows = [] if link.stale else current_scores(partition) or []
    checks = partition.read(GOLD_CHECKS) if rows else []
    served = partition.find(SERVED_SCORES) if rows else None
    findings = findings_of(link, rows)
    return Digest(
        summary=_batch_summary(link, rows, findings),
        is_scored=bool(rows),
        scores={
            kind: {
                r.task_id: r.gold_score for r in rows if r.kind == kind and r.gold_score is not None
            }
            for kind in HEADLINE
        },
        parts=[(r.kind, p.name, p.gold_score) for r in rows if r.kind in HEADLINE for p in r.parts],
        broken_gold={check.task_id: check.fault for check in checks if check.fault},
        doubted_gold={check.task_id: check.doubt for check in checks if check.doubt},
        data=sorted({row.data for row in rows} - {""}),
        served=[row.gold_score for row in served or ()],
        findings=findings,
        spending=spending(evolution_usage([partition])),
    )


def _batch_summary(link: Link, scores: Sequence[Score], findings: Findings | None) -> BatchSummary:
    proposals = [row for row in link.partition.read(CANDIDATES) if row.round]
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
        scores=headline_scores(scores),
        diagnosis=diagnose([findings] if findings else []),
    )
