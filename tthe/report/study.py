"""What may be concluded from a study."""

from collections.abc import Sequence

from tthe.report.conclusion import Conclusion, Figure, cost_figure
from tthe.report.cost import Paid, paid_by
from tthe.report.next_step import Step
from tthe.report.notes import failure_notes, worded
from tthe.report.overview import Overview
from tthe.report.subject import Subject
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


def study_paid(subject: Subject) -> Paid | None:
    """All of a study's runs share one account."""
    return paid_by(subject.home, subject.narrowed(subject.runs[0]).experiment)


def study_conclusion(
    study: StudyResult, runs: Sequence[Overview], paid: Paid | None, quotes: bool = True
) -> Conclusion:
    arms = {arm.name: arm for arm in study.arms}
    controls = [arm for arm in study.arms if arm.kind == "control"]
    rival = arms[study.control] if study.control else next(iter(controls), None)
    figures = [
        Figure(
            name=arm.name,
            value=percent(arm.score),
            interval=f"{percent(arm.low)} to {percent(arm.high)}",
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
        for note in worded(failure_notes(run), quotes)
    ]
    if len(troubles) > RUN_NOTES:
        troubles[RUN_NOTES:] = [f"{len(troubles) - RUN_NOTES} more notes are with their runs."]
    cost = [cost_figure(paid.total, "All that the study has paid.")] if paid else []
    resume = Step(text="Give the same `tthe study` command again. Nothing is paid for twice.")
    return Conclusion(
        headline=_headline(study, runs),
        sentences=study.summary if study.finished else [],
        figures=[*(figures if study.finished else ()), *cost],
        notes=study.notes + troubles,
        next=None if study.finished else resume,
    )


def _headline(study: StudyResult, runs: Sequence[Overview]) -> str:
    scores = {arm.name: arm.score for arm in study.arms}
    if not study.finished:
        every = [run for arm in study.arms for run in arm.runs]
        names = {run.experiment for run in every}
        done = names - {run.experiment for run in every if not run.finished}
        by_budget = any(run.stop and run.stop.by_budget for run in runs)
        return (
            f"The study {'ran out of budget' if by_budget else 'is unfinished'}, with "
            f"{len(done)} of {counted(len(names), 'run')} done, so there is no verdict yet."
        )
    if study.verdict == study.control_verdict == "cannot tell yet":
        return f"{AGAINST_SEED[study.verdict]}, or repeated sampling at equal cost."
    if study.verdict:
        control = [AGAINST_CONTROL[study.control_verdict]] if study.control_verdict else []
        return ". ".join([AGAINST_SEED[study.verdict], *control]) + "."
    if scores[EVOLVED] is None:
        return "Without labels, a study gives no verdict. Each run has the judge's estimate."
    return (
        f"Evolution scored {percent(scores[EVOLVED])}, against the seed's "
        f"{percent(scores[SEED])}. One run gives no verdict."
    )
