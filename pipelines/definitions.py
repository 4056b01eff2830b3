"""The code location: all assets, the jobs over them, and the sensors."""

from collections.abc import Sequence

import dagster as dg

from tthe.assets import candidates, controls, gold, intake, observation, review, selection
from tthe.assets.stage import Stage
from tthe.pipelines import sensors
from tthe.pipelines.launched import work

EVOLUTION = [
    intake.batch_tasks,
    intake.incoming_harness,
    observation.traces,
    observation.proxy_signals,
    review.cases,
    candidates.candidate_harnesses,
    selection.judge_verdicts,
    selection.committed_harness,
]
SCORING = [gold.gold_labels, gold.gold_scores]
MEASUREMENT = [observation.seed_traces, *SCORING]
STUDY = [
    controls.control_answers,
    controls.frozen_answers,
    controls.arm_scores,
    controls.study_verdict,
]
STAGES = EVOLUTION + MEASUREMENT + STUDY

JOBS: dict[str, tuple[Sequence[Stage], str]] = {
    "evolve": (EVOLUTION + MEASUREMENT, "One batch, from its tasks to its scores."),
    "study": (STAGES, "One batch of a study's run: evolution, its controls, and the verdict."),
    "finish": (MEASUREMENT + STUDY, "All that follows a batch's commit."),
    "score": (SCORING, "Score a committed batch again, after its labels have changed."),
}

# Each asset runs its checks and stops on them whether or not they are selected. Were they planned
# too, Dagster would show all later ones as failed whenever a run stops early.
jobs = [
    dg.define_asset_job(
        name,
        dg.AssetSelection.assets(*(stage.key for stage in stages)).without_checks(),
        description=description,
    )
    for name, (stages, description) in JOBS.items()
]

defs = dg.Definitions(
    assets=[stage.asset for stage in STAGES],
    jobs=jobs,
    sensors=sensors.over(jobs),
    resources={"work": work},
    # A step mostly waits, and a process for each would cost more than the step itself.
    executor=dg.in_process_executor,
)
