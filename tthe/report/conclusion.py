"""What may be concluded, in words. The page and the terminal both lead with it."""

from collections.abc import Iterable, Iterator
from typing import Literal

from tthe.report.overview import Overview
from tthe.report.summary import MEANINGS, summary_notes
from tthe.scoring.diagnosis import RIGHT
from tthe.store.tables import Row
from tthe.study.plan import EVOLVED, SEED
from tthe.study.result import StudyResult
from tthe.util.formatting import counted, percent

RUN_NOTES = 6
AGAINST_SEED = {
    "better": "Evolution did better than the seed harness",
    "worse": "Evolution did worse than the seed harness",
    "cannot tell yet": "We cannot tell yet whether evolution beats the seed harness",
}
AGAINST_CONTROL = {
    "better": "It did better than repeated sampling at equal cost",
    "worse": "It did worse than repeated sampling at equal cost",
    "cannot tell yet": "We cannot tell yet whether it beats repeated sampling at equal cost",
}


class Figure(Row):
    name: str
    value: str
    interval: str = ""
    meaning: str
    kind: Literal["seed", "prequential", "transductive", "control", "plain"] = "plain"


class Conclusion(Row):
    headline: str
    sentences: list[str]
    figures: list[Figure]
    notes: list[str]
    """What went wrong, is missing, or limits the figures."""


def run_conclusion(run: Overview) -> Conclusion:
    notes = [*_progress(run), *summary_notes(run), *_limits(run)]
    scores, gain = run.intervals.overall.scores, run.intervals.overall.gains["prequential"]
    seed, evolved = scores["seed"], scores["prequential"]
    if not (seed and evolved and gain):
        return _without_scores(run, notes)
    headline = (
        f"On tasks that it had not yet seen, the evolving harness scored {percent(evolved.mean)}, "
        f"against the seed's {percent(seed.mean)}."
    )
    difference = (
        f"That is {100 * gain.mean:+.1f} points on {counted(gain.tasks, 'task')}, with a 90% "
        f"interval of {100 * gain.low:+.1f} to {100 * gain.high:+.1f}"
        + (", which includes zero." if gain.low <= 0 <= gain.high else ".")
    )
    if all(b.incoming == run.seed_harness for b in run.batches if b.scores["seed"] is not None):
        headline = f"The seed harness scored {percent(seed.mean)}, and nothing has tested a gain."
        difference = (
            "Every scored batch started from the seed harness, so the prequential score is the "
            "seed's own."
        )
    one_run = (
        "One run gets no verdict, since runs vary. `tthe study` repeats it, and compares it with "
        "repeated sampling at equal cost."
    )
    figures = [
        Figure(
            name=kind,
            value=percent(found.mean),
            interval=_interval(found.low, found.high),
            meaning=MEANINGS[kind],
            kind=kind,
        )
        for kind in ("seed", "prequential", "transductive")
        if (found := scores[kind])
    ]
    return Conclusion(
        headline=headline, sentences=[difference, one_run], figures=figures, notes=notes
    )


def study_conclusion(study: StudyResult, runs: Iterable[Overview]) -> Conclusion:
    arms = {arm.name: arm for arm in study.arms}
    if study.verdict == study.control_verdict == "cannot tell yet":
        headline = f"{AGAINST_SEED[study.verdict]}, or repeated sampling at equal cost."
    elif study.verdict:
        control = [AGAINST_CONTROL[study.control_verdict]] if study.control_verdict else []
        headline = ". ".join([AGAINST_SEED[study.verdict], *control]) + "."
    elif not study.finished:
        headline = "The study has not finished, so there is no verdict yet."
    elif arms[EVOLVED].score is None:
        headline = "Without labels, nothing here measures accuracy."
    else:
        headline = (
            f"Evolution scored {percent(arms[EVOLVED].score)}, against the seed's "
            f"{percent(arms[SEED].score)}. One run gives no verdict."
        )
    controls = [arm for arm in study.arms if arm.kind == "control"]
    rival = arms[study.control] if study.control else next(iter(controls), None)
    figures = [
        Figure(
            name=arm.name,
            value=percent(arm.score),
            interval=_interval(arm.low, arm.high),
            meaning=arm.description,
            kind=kind,
        )
        for arm, kind in ((arms[SEED], "seed"), (arms[EVOLVED], "prequential"), (rival, "control"))
        if arm and arm.score is not None
    ]
    troubles = [
        f"{run.experiment}: {note}"
        for run in runs
        if run.experiment != study.study
        for note in (*_progress(run), *summary_notes(run))
    ]
    if len(troubles) > RUN_NOTES:
        troubles[RUN_NOTES:] = [f"{len(troubles) - RUN_NOTES} more notes are with their runs."]
    return Conclusion(
        headline=headline, sentences=study.summary, figures=figures, notes=study.notes + troubles
    )


def _interval(low: float | None, high: float | None) -> str:
    return f"{percent(low)} to {percent(high)}"


def _without_scores(run: Overview, notes: list[str]) -> Conclusion:
    current = [batch for batch in run.batches if not batch.stale]
    if not current:
        headline = "No batch has a current commit yet, so there is nothing to conclude."
        return Conclusion(headline=headline, sentences=[], figures=[], notes=notes)
    changed = sum(batch.incoming != batch.committed for batch in current)
    why = (
        "Nothing is scored yet"
        if len(run.unscored) == len(current)
        else "No task has a usable label"
    )
    counts = {
        "edits kept": (len(run.policies), "between the seed and the final harness"),
        "rulings": (run.disputes, "on tasks where the candidates' outcomes differed"),
        "tokens": (run.cost.evolution.tokens, "for solver, signals, proposers and judge"),
    }
    return Conclusion(
        headline=f"The harness changed in {changed} of {counted(len(current), 'batch')}. "
        "Whether it got better is not measured.",
        sentences=[
            f"{why}, so this claims no accuracy. It shows what changed, the judge's evidence and "
            "the cost. A judge's belief is an opinion, and can be wrong.",
            "Once there are labels, `tthe score` grades the recorded answers.",
        ],
        figures=[Figure(name=k, value=f"{n:,}", meaning=text) for k, (n, text) in counts.items()],
        notes=notes,
    )


def _progress(run: Overview) -> Iterator[str]:
    stale = [batch.batch for batch in run.batches if batch.stale]
    if len(run.batches) < run.planned_batches:
        yield (
            f"The run has not finished: it has committed {len(run.batches)} of "
            f"{counted(run.planned_batches, 'batch')}."
        )
    if stale:
        which = (
            f"Batch {stale[0]} is" if len(stale) == 1 else f"Batches {stale[0]} to {stale[-1]} are"
        )
        yield (
            f"{which} stale, having grown from a harness that was since replaced, and so left out "
            "of every score. `tthe run` redoes stale batches."
        )
    if run.unscored:
        waiting = counted(len(run.unscored), "batch")
        yield f"Not scored yet: {waiting}, from batch {run.unscored[0]}."


def _limits(run: Overview) -> Iterator[str]:
    tasks = sum(batch.tasks for batch in run.batches if not batch.stale)
    failed = sum(batch.proposals.get("failed", 0) for batch in run.batches)
    if 0 < run.scored_tasks < tasks:
        yield f"Scores cover {run.scored_tasks:,} of the {tasks:,} tasks."
    if failed:
        proposals = sum(sum(batch.proposals.values()) for batch in run.batches)
        yield f"The proposer failed to submit in {failed} of {counted(proposals, 'proposal')}."
    if rollbacks := sum(decision.kind == "rollback" for decision in run.decisions):
        yield f"After {counted(rollbacks, 'rollback')}, {run.in_service[:12]} is in service."
    if run.graded:
        yield (
            "Scores are graded: each figure is a mean of marks from 0 to 1, not a share of tasks "
            f"solved. The diagnosis counts an answer as right from {RIGHT} up."
        )
    if run.replayed:
        yield "The model's replies were replayed from a recording."
