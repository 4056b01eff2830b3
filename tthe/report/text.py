"""The tables and paragraphs of `tthe show`."""

import textwrap
from collections.abc import Iterator, Sequence

from tthe.report.batch import BatchDetail, CandidateDetail, Cell, TaskDetail
from tthe.report.conclusion import Conclusion
from tthe.report.cost import Spend
from tthe.report.overview import Overview
from tthe.runs.history import Link
from tthe.runs.rows import Ruling
from tthe.scoring.diagnosis import Diagnosis
from tthe.util.formatting import columns, money, percent

WIDTH = 100
UNSOLVED_SHOWN = 20
MARKS = {0.0: "wrong", 1.0: "right"}


def wrapped(text: str, lead: str = "") -> str:
    indent = " " * len(lead)
    return textwrap.fill(text, WIDTH, initial_indent=lead, subsequent_indent=indent)


def checks(what: str, rows: Sequence[tuple[str, bool | None, str]]) -> str:
    words = {True: "passed", False: "FAILED", None: "unchecked"}
    cells = [[name, words[passed], detail] for name, passed, detail in rows]
    return columns([what, "result", "detail"], cells) if rows else ""


def decision(conclusion: Conclusion) -> str:
    lines = [wrapped(" ".join([conclusion.headline, *conclusion.sentences]))]
    for figure in conclusion.figures:
        value = f"{figure.value} {figure.unit}".strip()
        interval = f" (90% interval {figure.interval})" * bool(figure.interval)
        lines.append(wrapped(f"{figure.name} {value}{interval}. {figure.meaning}", "- "))
    advice = f"Advice: {conclusion.advice}. " * bool(conclusion.advice)
    return "\n".join([*lines, f"{advice}{conclusion.next or ''}"])


def notes(conclusion: Conclusion) -> str:
    """Not wrapped, so that a server's words can be searched for."""
    return "\n".join(f"! {note}" for note in conclusion.notes)


def run_sections(run: Overview) -> Iterator[str]:
    kept = [policy for policy in run.policies if policy.kept or not policy.added]
    yield "\n".join(
        [f"Edits in the final harness, in their proposers' words:{' none' * (not kept)}"]
        + [wrapped(p.change or "(no card)", f"  {p.batch}/{p.candidate}  ") for p in kept]
    )
    if run.decisions:
        rows = [[d.kind, d.harness[:12], d.after, d.time, d.note] for d in run.decisions]
        yield columns(["decision", "harness", "before batch", "time", "note"], rows)
    if run.diagnosis:
        yield from _diagnosis(run.diagnosis)
    elif run.signal_counts:
        rows = [[s.name, s.passed, s.failed, s.unchecked] for s in run.signal_counts]
        yield columns(["signal", "passed", "failed", "unchecked"], rows)
    yield cost(run)


def _diagnosis(found: Diagnosis) -> Iterator[str]:
    yield columns(
        ["chosen by", "score"],
        [
            ["the judge", percent(found.committed)],
            ["gold, among each batch's final candidates", percent(found.oracle_final)],
            ["gold, among those of every round", percent(found.oracle_rounds)],
            ["gold, for each task apart (coverage)", percent(found.oracle_tasks)],
        ],
    )
    more = len(found.unsolved) - UNSOLVED_SHOWN
    unsolved = ", ".join(found.unsolved[:UNSOLVED_SHOWN]) + f" and {more} more" * (more > 0)
    brier = "" if found.brier is None else f" Brier score of the beliefs: {found.brier:.3f}."
    yield wrapped(
        f"Selection regret: {100 * found.regret:.1f} points.{brier} "
        f"Solved by no candidate: {unsolved or 'none'}."
    )
    rows = [
        [s.name, s.answers, *map(percent, (s.precision, s.recall, s.rejects_gold))]
        for s in found.signals
    ]
    yield (
        columns(["signal", "answers", "precision", "recall", "rejects gold"], rows) if rows else ""
    )


def cost(run: Overview) -> str:
    used, paid = run.cost, run.paid
    if paid and paid.total.tokens >= used.evolution.tokens:
        return spends([*paid.roles, paid.total], "paid")
    rows = [*used.roles, used.evolution, *[used.stale] * bool(used.stale.calls)]
    return spends([*rows, *([paid.total] if paid else [])], "used")


def spends(rows: Sequence[Spend], heading: str) -> str:
    return columns(
        [heading, "calls", "input", "cached", "output", "tokens", "dollars"],
        (
            [
                s.name,
                *(f"{n:,}" for n in (s.calls, s.input, s.cached, s.output, s.tokens)),
                money(s.dollars),
            ]
            for s in rows
        ),
    )


def cell_text(cell: Cell) -> str:
    belief = None if cell.belief is None else f"{cell.belief:.2f}"
    mark = None if cell.score is None else MARKS.get(cell.score, percent(cell.score))
    return " ".join(filter(None, [cell.outcome, belief, mark])) or "-"


def batch_sections(batch: BatchDetail) -> Iterator[str]:
    verdict, stale = batch.verdict, " It is stale, and counts towards no score." * batch.stale
    yield wrapped(f"Batch {batch.batch} committed {verdict.winner}. {verdict.reason}{stale}")
    yield columns(
        ["candidate", "parent", "stance", "state", "lines", "belief", "score", ""],
        (
            [
                row.name,
                row.parent or "-",
                row.stance or "-",
                row.state,
                f"+{row.added} -{row.removed}" if row.diff else "-",
                "-" if row.standing is None else f"{row.standing:.2f}",
                percent(row.score),
                "committed" if row.name == verdict.winner else row.reason.partition("\n")[0],
            ]
            for row in batch.candidates
        ),
    )
    rows = [[t.task_id, *(cell_text(t.cells[name]) for name in batch.columns)] for t in batch.tasks]
    yield (
        f"{columns(['task', *batch.columns], rows)}\n"
        "In a row, equal letters are equal outcomes. A number is the judge's belief."
    )
    tasks = {task.task_id: task for task in batch.tasks}
    yield from (_ruling("Ruling", ruling, tasks[ruling.task_id]) for ruling in verdict.rulings)
    for ruling in verdict.recheck.rulings if verdict.recheck else ():
        yield _ruling("Recheck", ruling, tasks.get(ruling.task_id))


def _ruling(what: str, ruling: Ruling, task: TaskDetail | None) -> str:
    if ruling.failure:
        return f"{what} on {ruling.task_id}: the judge failed ({ruling.failure})."
    letters = task.letters if task else {}
    answers = [
        wrapped(
            item.answer or "(no answer)", f"  {letters.get(item.outcome, '-')} {item.belief:.2f}  "
        )
        for item in ruling.beliefs
    ]
    return "\n".join([wrapped(f"{what} on {ruling.task_id}: {ruling.reason}"), *answers])


def candidate_sections(link: Link, row: CandidateDetail) -> Iterator[str]:
    facts = [
        row.state + ", committed" * (row.name == link.commit.winner) + ", stale" * link.stale,
        row.parent and f"from {row.parent}",
        row.stance and f"stance {row.stance}",
        row.prompted_by and f"prompted by task {row.prompted_by}",
        None if row.score is None else f"{percent(row.score)} on its own batch",
    ]
    yield f"{link.batch}/{row.name}: {', '.join(filter(None, facts))}"
    yield row.reason
    yield "\n".join(wrapped(text, name and f"{name}: ") for name, text in row.card_parts)
    yield checks("gate", [(gate.name, gate.passed, gate.detail) for gate in row.gates])
