"""Whether a run helped: by its labels where it has them, or else by the judge and any ticks."""

from collections.abc import Sequence
from statistics import fmean

from tthe.comparison.advice import Assessment, Both, assess
from tthe.comparison.estimate import Gain, judged_gain
from tthe.comparison.pairs import Comparison
from tthe.comparison.recorded import latest_comparison
from tthe.comparison.ticks import assess_with_ticks
from tthe.report.next_step import Step, next_step
from tthe.report.subject import Subject
from tthe.runs.history import History
from tthe.scoring.summary import Digest
from tthe.store.tables import Row

LABELLED = 0.8
"""Labels decide where at least this share of the compared tasks has a usable one."""

Marks = dict[str, Both]
"""Both answers' scores against gold, by the key of their pair."""


class Outlook(Assessment):
    scores: Both | None
    """Against the labels, where they decide."""
    judged: Gain | None
    """The judge's own estimate, where labels or ticks decide."""
    next: Step
    """Its command does not name the experiment yet."""


class Compared(Row):
    comparison: Comparison
    marks: Marks


def compared(subject: Subject, past: History, digests: Sequence[Digest]) -> Compared:
    """`digests` are those of the current batches."""
    comparison, marks = latest_comparison(subject.store, subject.name, past), Marks()
    kind = "transductive" if comparison.basis == "seen" else "prequential"
    places = {
        task: (found.scores, link.commit)
        for link, found in zip(past.chain, digests, strict=True)
        for task in link.commit.task_hashes
    }
    for pair in comparison.pairs:
        if pair.task.task_hash in places:
            scores, commit = places[pair.task.task_hash]
            scored = commit.committed if kind == "transductive" else commit.incoming
            if pair.after.harness == scored and (task := pair.task.task_id) in scores[kind]:
                marks[pair.key] = Both(before=scores["seed"][task], after=scores[kind][task])
    return Compared(comparison=comparison, marks=marks)


def outlook_of(subject: Subject, past: History, digests: Sequence[Digest]) -> Outlook:
    found = compared(subject, past, digests)
    comparison, marks, scores = found.comparison, found.marks, None
    if marks and len(marks) >= LABELLED * len(comparison.pairs):
        pairs = [pair for pair in comparison.pairs if pair.key in marks]
        comparison = comparison.model_copy(update={"pairs": pairs})
        known = {key: both.after - both.before for key, both in marks.items()}
        gain = judged_gain(pairs, known, "labels")
        assessment = assess(comparison, subject.experiment, gain, known)
        scores = Both(
            before=fmean(both.before for both in marks.values()),
            after=fmean(both.after for both in marks.values()),
        )
    else:
        assessment = assess_with_ticks(subject.store, comparison, subject.experiment)
    is_other = assessment.gain.source != "judge" and not assessment.unruled
    return Outlook(
        **vars(assessment),
        scores=scores,
        judged=judged_gain(comparison.pairs, {}) if is_other else None,
        next=next_step(assessment, past),
    )
