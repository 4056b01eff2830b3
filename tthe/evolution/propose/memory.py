"""What proposers are told of earlier batches. It comes from verdicts, so it holds no label."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tthe.runs.rows import CARRIED, CandidateRow, Ruling, Verdict
from tthe.runs.session import Session
from tthe.runs.tables import CANDIDATES, COMMITS, VERDICTS

FINDINGS = 3
REJECTED = 6
BATCHES = 3


@dataclass(frozen=True)
class Memory:
    verdict: str = ""
    findings: Sequence[str] = ()
    rejected: Sequence[tuple[str, str]] = ()
    """Each edit's card, and why it was not committed."""
    task_ids: frozenset[str] = frozenset()
    """The earlier tasks that this speaks of. A recheck must not use them."""


def recall(session: Session, batch: int) -> Memory:
    search = session.experiment.search
    if batch == 0 or not search.memory or search.reset:
        return Memory()
    past = [_decided(session, earlier) for earlier in range(max(0, batch - BATCHES), batch)]
    verdict = past[-1][0]
    findings = sorted((r for r in verdict.rulings if r.reason), key=_spread)[-FINDINGS:]
    rejected = [item for decided in past for item in _rejected(*decided)][-REJECTED:]
    cited = {row.prompted_by for row, _ in rejected if row.prompted_by}
    return Memory(
        verdict=verdict.reason,
        findings=[_one_line(ruling.reason) for ruling in findings],
        rejected=[(_one_line(row.card), why) for row, why in rejected],
        task_ids=frozenset(cited | {ruling.task_id for ruling in findings}),
    )


def _decided(session: Session, batch: int) -> tuple[Verdict, list[CandidateRow]]:
    partition = session.partition(batch)
    partition = partition.as_of(partition.one(COMMITS))
    return partition.one(VERDICTS), partition.read(CANDIDATES)


def _spread(ruling: Ruling) -> float:
    beliefs = [item.belief for item in ruling.beliefs]
    return max(beliefs, default=0) - min(beliefs, default=0)


def _one_line(text: str) -> str:
    return " ".join(text.split())


def lineage(candidates: Sequence[CandidateRow], name: str) -> list[CandidateRow]:
    """The edits that lead from the incumbent to `name`, oldest first."""
    by_name = {row.name: row for row in candidates}
    edits = []
    while (row := by_name[name]).parent:
        edits.append(row)
        name = row.parent
    return edits[::-1]


def _rejected(
    verdict: Verdict, candidates: list[CandidateRow]
) -> Iterator[tuple[CandidateRow, str]]:
    kept = lineage(candidates, verdict.winner)
    scores = {standing.name: standing.score for standing in verdict.standings}
    raced = {result.name: result for result in verdict.comparisons}
    for row in candidates:
        if row.name == CARRIED:
            continue
        if row.round and row not in kept and (result := raced.get(row.name)):
            why = "another did better" if any(edit.round for edit in kept) else "not proven"
            yield row, f"{result.lead:+.1f} tasks in {result.tasks} against its incumbent; {why}"
        elif row.state == "out":
            yield row, "out: " + ", ".join(gate.name for gate in row.gates if not gate.passed)
        elif (
            verdict.recheck
            and not verdict.recheck.passed
            and row.name == verdict.recheck.challenger
        ):
            yield row, "it won its batch, but did not hold up on earlier tasks"
        elif row.state == "valid" and row not in kept and row.round:
            mine, best = scores.get(row.name), scores.get(verdict.winner)
            scored = mine is not None and best is not None
            yield (
                row,
                f"judged {mine:.1f}, the committed one {best:.1f}" if scored else "not chosen",
            )
