"""What went wrong in a run, what is missing, and what limits its figures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tthe.report.overview import Overview
from tthe.report.troubles import Trouble
from tthe.scoring.diagnosis import RIGHT
from tthe.scoring.summary import gold_caveats
from tthe.util.formatting import counted

BROKEN_SHOWN = 10
MEANINGS = {
    "rejected": "the server refused a request",
    "context_overflow": "the prompt was longer than the model's context",
    "cut_off": "the reply was cut at `max_tokens`",
    "empty_reply": "the model's reply was empty",
    "refusal": "the model declined",
    "needs_outside": "the agent tried to reach the network",
    "never_submitted": "the model never called its submit tool",
}


@dataclass(frozen=True)
class Note:
    text: str
    quote: str = ""
    """What may hold a task, a label or a row, and so is left out of a report for sharing."""


def worded(notes: Sequence[Note], quotes: bool = True) -> list[str]:
    full = (": ".join(filter(None, [n.text, n.quote])) if n.quote else f"{n.text}." for n in notes)
    return list(full) if quotes else [f"{note.text}." for note in notes if note.text]


def run_notes(run: Overview) -> list[Note]:
    return [*failure_notes(run), *_limits(run)]


def failure_notes(run: Overview) -> list[Note]:
    on_gold = gold_caveats(run.data, run.doubted_gold)
    caveats = [Note(text.rstrip(".")) for text in run.caveats if text not in on_gold]
    return [*_progress(run), *_troubles(run), *caveats]


def _progress(run: Overview) -> Iterator[Note]:
    stale = [batch.batch for batch in run.batches if batch.stale]
    if len(run.batches) < run.planned_batches:
        done = f"{len(run.batches)} of {counted(run.planned_batches, 'batch')}"
        if run.stop:
            yield Note(f"The run stopped, having committed {done}", run.stop.message)
        else:
            yield Note(f"The run has not finished: it has committed {done}")
    if stale:
        which = (
            f"Batch {stale[0]} is" if len(stale) == 1 else f"Batches {stale[0]} to {stale[-1]} are"
        )
        yield Note(
            f"{which} stale, having grown from a harness that was since replaced, and so left out "
            "of every score. `tthe run` redoes stale batches"
        )
    if run.unscored:
        waiting = counted(len(run.unscored), "batch")
        yield Note(f"Not scored yet: {waiting}, from batch {run.unscored[0]}")


def _troubles(run: Overview) -> Iterator[Note]:
    found, proposals = run.troubles, counted(sum(run.proposals.values()), "proposal")
    yield from (_failed_solves(run, item) for item in found.failed_solves)
    for item in found.failed_proposals:
        text = f"The proposer failed to submit in {item.count:,} of {proposals}, as {_named(item)}"
        yield Note(text, item.words)
    for item in found.failed_rulings:
        text = f"The judge failed on {counted(item.count, 'task')}, as {_named(item)}"
        yield Note(text, item.words)
    if run.proposals and not run.proposals.get("valid"):
        yield Note("No proposal was valid, so the harness's code did not change")
        for item in found.refused_proposals:
            yield Note(f"{item.count:,} of {proposals} failed the check `{item.name}`", item.words)
        if same := run.proposals.get("unchanged"):
            yield Note(f"{same:,} of {proposals} changed nothing")
    if failed := [str(batch.batch) for batch in run.batches if batch.judge_failed]:
        yield Note(f"The judge failed on batch {', '.join(failed)}, where the incumbent stayed")
    if run.broken_gold:
        broken = [f"{task} ({why})" for task, why in run.broken_gold.items()]
        more = f" and {len(broken) - BROKEN_SHOWN} more" * (len(broken) > BROKEN_SHOWN)
        text = f"Left out of every score for broken gold, {counted(len(broken), 'task')}"
        yield Note(text, f"{', '.join(broken[:BROKEN_SHOWN])}{more}.")


def _failed_solves(run: Overview, item: Trouble) -> Note:
    text = f"{item.count:,} of {counted(run.troubles.solves, 'solve')} ended as {_named(item)}"
    last_edit = run.policies[-1].batch if run.policies else 0
    if run.troubles.last_in_a_commit.get(item.name, -1) >= last_edit:
        return Note(text, item.words)
    # The words of a cut reply point to a setting, which the final harness does not need changed.
    words = "" if item.name == "cut_off" else item.words
    return Note(f"{text}, but only in harnesses that were replaced or discarded", words)


def _named(trouble: Trouble) -> str:
    meaning = MEANINGS.get(trouble.name)
    return f"`{trouble.name}`" + (f" ({meaning})" if meaning else "")


def _limits(run: Overview) -> Iterator[Note]:
    yield from (Note("", text) for text in gold_caveats(run.data, run.doubted_gold))
    if 0 < run.scored_tasks < run.tasks:
        yield Note(f"Scores cover {run.scored_tasks:,} of the {run.tasks:,} tasks")
    if rollbacks := sum(decision.kind == "rollback" for decision in run.decisions):
        yield Note(f"After {counted(rollbacks, 'rollback')}, {run.in_service[:12]} is in service")
    if run.graded:
        yield Note(
            "Scores are graded: each figure is a mean of marks from 0 to 1, not a share of tasks "
            f"solved. The diagnosis counts an answer as right from {RIGHT} up"
        )
    if run.replayed:
        yield Note("The model's replies were replayed from a recording")
