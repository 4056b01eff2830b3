"""One batch in full: its candidates, what each answered, and what the judge made of it."""

import json
import re
from collections.abc import Mapping, Sequence
from string import ascii_uppercase

from pydantic import computed_field

from tthe.domains.evidence import FAILED, Signal
from tthe.report.lineage import card_parts
from tthe.runs import tables
from tthe.runs.diffs import harness_diff
from tthe.runs.history import Link
from tthe.runs.rows import CandidateRow, Evidence, Solve, Verdict
from tthe.scoring.labels import mean
from tthe.scoring.score import current_scores
from tthe.scoring.tables import GOLD_CHECKS, LABELS
from tthe.store.tables import Row
from tthe.util.values import as_text, head_and_tail

SEED = "seed"
GOLD_CHARACTERS = 2000
FILE_HEADING = re.compile(r"(---|\+\+\+) [0-9a-f]{12}(/|$)")


class Cell(Row):
    """One harness on one task."""

    status: str
    answer: str
    trace: str
    tokens: int
    outcome: str | None
    """A letter, which answers with the same outcome on this task share, or `failed`."""
    shown: str
    signals: list[Signal]
    belief: float | None
    """None where the judge did not rule on this outcome."""
    score: float | None


class TaskDetail(Row):
    task_id: str
    prompt: str
    fields: str
    gold: str | None
    fault: str | None
    letters: dict[str, str]
    """By outcome key."""
    cells: dict[str, Cell]
    """By candidate, and for `seed`. A candidate that was not run has none."""


class CandidateDetail(CandidateRow):
    card_parts: list[tuple[str, str]]
    diff: str
    added: int
    removed: int
    standing: float | None
    """The judge's beliefs, added up. None outside its pool, and where it made no ruling."""
    score: float | None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def parent(self) -> str | None:
        return super().parent


class BatchDetail(Row):
    batch: int
    stale: bool
    verdict: Verdict
    candidates: list[CandidateDetail]
    columns: list[str]
    """Who has cells."""
    tasks: list[TaskDetail]


def changed_lines(diff: str, sign: str) -> list[str]:
    lines = diff.split("\n")
    return [line[1:] for line in lines if line.startswith(sign) and not FILE_HEADING.match(line)]


def batch_detail(link: Link) -> BatchDetail:
    """A stale batch has no scores."""
    partition = link.partition
    verdict, rows = partition.one(tables.VERDICTS), partition.read(tables.CANDIDATES)
    tasks = task_details(link)
    harnesses = {row.name: row.harness for row in rows}
    standings = {row.name: row.score for row in verdict.standings if verdict.rulings}

    def detail(row: CandidateRow) -> CandidateDetail:
        before = harnesses.get(row.parent or "")
        diff = harness_diff(partition.store, before, row.harness) if before and row.harness else ""
        return CandidateDetail(
            **vars(row),
            card_parts=card_parts(row.card),
            diff=diff,
            added=len(changed_lines(diff, "+")),
            removed=len(changed_lines(diff, "-")),
            standing=standings.get(row.name),
            score=mean(task.cells[row.name].score for task in tasks if row.name in task.cells),
        )

    return BatchDetail(
        batch=link.batch,
        stale=link.stale,
        verdict=verdict,
        candidates=list(map(detail, rows)),
        columns=list(tasks[0].cells),
        tasks=tasks,
    )


def task_details(link: Link) -> list[TaskDetail]:
    partition = link.partition
    scored = [] if link.stale else current_scores(partition) or []
    scores = {
        (row.candidate or SEED, row.task_id): row.gold_score
        for row in scored
        if row.kind in ("seed", "candidate")
    }
    gold = {row.task_id: row.gold for row in partition.read(LABELS)} if scored else {}
    faults = {row.task_id: row.fault for row in partition.read(GOLD_CHECKS)} if scored else {}
    verdict, cases = partition.one(tables.VERDICTS), partition.find(tables.CASES) or []
    # The seed's answer has no evidence, unless the seed is also a candidate, but it has a case.
    reviewed = {(case.task_id, item.answer): item for case in cases for item in case.beliefs}
    beliefs = {(task_id, item.outcome): item.belief for (task_id, _), item in reviewed.items()} | {
        (ruling.task_id, item.outcome): item.belief
        for ruling in verdict.rulings
        for item in (() if ruling.failure else ruling.beliefs)
    }
    signals = partition.read(tables.SIGNALS) + partition.read(tables.CANDIDATE_SIGNALS)
    solves, evidence = _solves(link), {(row.harness, row.task_id): row for row in signals}

    details = []
    for task in partition.read(tables.BATCH_TASKS):
        key, own = task.task_id, solves[task.task_id]
        found = {name: evidence.get((solve.harness, key)) for name, solve in own.items()}
        if SEED in own and not found[SEED] and (item := reviewed.get((key, own[SEED].answer))):
            found[SEED] = Evidence(
                harness="", task_id=key, outcome=item.outcome, shown=item.shown, signals=[]
            )
        letters = _letters([row.outcome for row in found.values() if row])
        ruled = {outcome: beliefs.get((key, outcome)) for outcome in letters}
        label = as_text(json.loads(gold[key])) if key in gold else None
        details.append(
            TaskDetail(
                **task.model_dump(include={"task_id", "prompt", "fields"}),
                gold=label and head_and_tail(label, GOLD_CHARACTERS),
                fault=faults.get(key),
                letters=letters,
                cells={
                    name: _cell(solve, found[name], letters, ruled, scores.get((name, key)))
                    for name, solve in own.items()
                },
            )
        )
    return details


def _solves(link: Link) -> dict[str, dict[str, Solve]]:
    """Task -> candidate -> solve."""
    partition, by_harness = link.partition, dict[str, list[Solve]]()
    for solve in partition.read(tables.TRACES) + partition.read(tables.CANDIDATE_TRACES):
        by_harness.setdefault(solve.harness, []).append(solve)
    columns = {SEED: partition.find(tables.SEED_TRACES) or []} | {
        row.name: by_harness.get(row.harness or "", [])
        for row in partition.read(tables.CANDIDATES)
        if row.state != "unchanged"
    }
    result: dict[str, dict[str, Solve]] = {}
    for name, solves in columns.items():
        for solve in solves:
            result.setdefault(solve.task_id, {})[name] = solve
    return result


def _letters(outcomes: Sequence[str]) -> dict[str, str]:
    distinct = [outcome for outcome in dict.fromkeys(outcomes) if outcome != FAILED]
    return {FAILED: FAILED} | {
        outcome: f"{ascii_uppercase[number % 26]}{number // 26 or ''}"
        for number, outcome in enumerate(distinct)
    }


def _cell(
    solve: Solve,
    evidence: Evidence | None,
    letters: Mapping[str, str],
    beliefs: Mapping[str, float | None],
    score: float | None,
) -> Cell:
    return Cell(
        status=solve.status,
        answer=solve.answer,
        trace=solve.trace,
        tokens=sum(usage.tokens for usage in solve.usage),
        outcome=letters[evidence.outcome] if evidence else None,
        shown=evidence.shown if evidence else "",
        signals=evidence.signals if evidence else [],
        belief=beliefs[evidence.outcome] if evidence else None,
        score=score,
    )
