"""What a study shows, read from the store alone."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean

from tthe.scoring.labels import mean
from tthe.scoring.statistics import Conclusion, Groups, paired_interval, score_interval
from tthe.store.store import Store
from tthe.store.tables import Row
from tthe.study.plan import EVOLVED, SEED, Arm, ArmKind, read_plan
from tthe.study.runs import Measured, measure
from tthe.util.formatting import money

TOLERANCE = 0.1
"""How far a token-matched control's cost may lie from the evolved arm's."""

Runs = Mapping[int, Measured]
"""An arm's finished runs, by seed."""


class RunResult(Row):
    seed: int
    experiment: str
    finished: bool
    score: float | None
    tokens: int


class ArmResult(Row):
    name: str
    kind: ArmKind
    description: str
    score: float | None
    """Prequential, where the arm evolves. `low` and `high` bound it at 90%."""
    low: float | None
    high: float | None
    transductive: float | None
    tasks: int
    tokens: int
    """Over all finished runs, as if the arm had shared no reply with another."""
    draws: float | None
    """A control's N, averaged over the tasks."""
    runs: list[RunResult]
    dollars: float | None = None
    """Where the study matches dollars."""


class Difference(Row):
    """`arm` minus `baseline`, paired by seed and task."""

    arm: str
    baseline: str
    mean: float
    low: float
    high: float
    tasks: int
    runs: int
    verdict: Conclusion | None


class StudyResult(Row):
    study: str
    seeds: list[int]
    finished: bool
    verdict: Conclusion | None
    """Evolved against seed. None with one run, without labels, or before the runs have ended."""
    control: str | None
    """The token-matched control with the highest score."""
    control_verdict: Conclusion | None
    summary: list[str]
    """The conclusion, in sentences."""
    arms: list[ArmResult]
    differences: list[Difference]
    notes: list[str]


def study_result(store: Store, name: str) -> StudyResult:
    plan = read_plan(store, name)
    runs = {arm.name: _finished_runs(store, arm, plan.seeds) for arm in plan.arms}
    arms = [_arm_result(arm, plan.seeds, runs[arm.name]) for arm in plan.arms]
    differences = [d for arm in plan.arms for d in _differences(arm, runs)]
    against = {d.baseline: d for d in differences if d.arm == EVOLVED}
    matched = [arm for arm in arms if arm.kind == "control" and arm.name.endswith("-tokens")]
    rivals = [arm for arm in matched if arm.name in against]
    control = max(rivals, key=lambda arm: arm.score or 0).name if rivals else None
    finished = all(run.finished for arm in arms for run in arm.runs)
    return StudyResult(
        study=name,
        seeds=plan.seeds,
        finished=finished,
        verdict=against[SEED].verdict if against else None,
        control=control,
        control_verdict=against[control].verdict if control else None,
        summary=list(_summary(against, control, finished)),
        arms=arms,
        differences=differences,
        notes=list(_mismatches([arm.name for arm in matched], runs)),
    )


def _finished_runs(store: Store, arm: Arm, seeds: Sequence[int]) -> Runs:
    pairs = zip(seeds, arm.experiments, strict=True)
    return {seed: run for seed, name in pairs if (run := measure(store, arm, name))}


def _groups(runs: Runs) -> Groups:
    return {task: group for run in runs.values() for task, group in run.groups.items()}


def _arm_result(arm: Arm, seeds: Sequence[int], runs: Runs) -> ArmResult:
    found = score_interval([run.scores for run in runs.values()], _groups(runs))
    return ArmResult(
        **arm.model_dump(include={"name", "kind", "description"}),
        score=found.mean if found else None,
        low=found.low if found else None,
        high=found.high if found else None,
        transductive=mean(fmean(r.transductive.values()) for r in runs.values() if r.transductive),
        tasks=found.tasks if found else len(_groups(runs)),
        tokens=sum(run.tokens for run in runs.values()),
        dollars=_dollars(runs.values()),
        draws=mean(run.draws for run in runs.values()) if arm.kind == "control" else None,
        runs=[
            RunResult(
                seed=seed,
                experiment=experiment,
                finished=seed in runs,
                score=mean(runs[seed].scores.values()) if seed in runs else None,
                tokens=runs[seed].tokens if seed in runs else 0,
            )
            for seed, experiment in zip(seeds, arm.experiments, strict=True)
        ],
    )


def _differences(arm: Arm, runs: Mapping[str, Runs]) -> Iterator[Difference]:
    own = runs[arm.name]
    for baseline in arm.baselines:
        seeds = [seed for seed in own if seed in runs[baseline]]
        ours, theirs = ([side[seed].scores for seed in seeds] for side in (own, runs[baseline]))
        if found := paired_interval(ours, theirs, _groups(own)):
            # Looking after each run, and stopping at a good one, would spoil the test's 5%.
            final = arm.tested and len(seeds) == len(arm.experiments)
            verdict = found.conclusion if final else None
            yield Difference(arm=arm.name, baseline=baseline, verdict=verdict, **found.model_dump())


def _summary(
    against: Mapping[str, Difference], control: str | None, finished: bool
) -> Iterator[str]:
    rivals = {SEED: "the seed harness", control: f"the token-matched control ({control})"}
    for baseline, d in against.items():
        if baseline in rivals:
            yield (
                f"Evolved against {rivals[baseline]}: {d.verdict or 'no verdict'}. "
                f"{100 * d.mean:+.1f} points prequential, 90% interval {100 * d.low:+.1f} to "
                f"{100 * d.high:+.1f}, over {d.runs} run{'s' * (d.runs > 1)} of {d.tasks} tasks."
            )
    if not finished:
        yield "The study has not finished. Only its finished runs are counted."
    elif not against:
        yield "There are no usable labels, so there are no scores and no verdict."
    elif against[SEED].runs == 1:
        yield "One run cannot show how much runs vary, so its intervals are only descriptive."


def _dollars(runs: Iterable[Measured]) -> float | None:
    known = [run.dollars for run in runs if run.dollars is not None]
    return sum(known) if known else None


def _mismatches(controls: Sequence[str], runs: Mapping[str, Runs]) -> Iterator[str]:
    for name in controls:
        sides = list(runs[name].values()), [runs[EVOLVED][seed] for seed in runs[name]]
        in_dollars = all(map(_dollars, sides))
        spent, due = (
            (_dollars(side) or 0) if in_dollars else sum(run.tokens for run in side)
            for side in sides
        )
        if abs(spent - due) > TOLERANCE * due:
            ours, theirs = (money(n) if in_dollars else f"{n:,} tokens" for n in (spent, due))
            yield (
                f"`{name}` is not matched: it used {ours}, and the evolved arm {theirs}. "
                "Its draws or rulings were too large, or too small, to come closer."
            )
