"""Materializing an experiment's partitions in this process, for the command line."""

from collections.abc import Sequence
from functools import cache

import dagster as dg

from tthe.assets.controls import arm_scores
from tthe.assets.gold import gold_labels, gold_scores
from tthe.assets.partitions import add_partitions, partition_key
from tthe.pipelines.definitions import EVOLVE, SCORE, STUDY, defs
from tthe.pipelines.instance import COMMAND_LINE_TAG, fail_abandoned_runs, open_instance
from tthe.runs.registration import stream_of
from tthe.runs.session import Session
from tthe.scoring.score import is_scored

GOLD_STEPS = {gold_labels.op.name, gold_scores.op.name, arm_scores.op.name}
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def materialize(session: Session, committed: int) -> None:
    """Every batch that is not yet done. The first `committed` ones need at most scoring."""
    name, count = session.experiment.name, len(stream_of(session))
    scoring_errors: list[BaseException] = []
    with open_instance(session.home) as instance:
        open_partitions(instance, session)
        recorded = instance.get_materialized_partitions(gold_scores.key)
        failed = _last_failed(instance, name)
        for batch in range(count):
            key = partition_key(name, batch)
            known = batch < committed and key in recorded
            if not known or key in failed or not is_scored(session, batch):
                job = SCORE.name if known else EVOLVE.name
                scoring_errors += run_job(instance, session, job, batch)
    # Raised only now, since a fault in the labels must not stop evolution.
    if scoring_errors:
        raise scoring_errors[0]


def _last_failed(instance: dg.DagsterInstance, experiment: str) -> set[str]:
    """A label audit fails after the scores are written, so they do not show that all is well."""
    runs = dg.RunsFilter(tags={"dagster/partition/experiment": experiment})
    latest = instance.get_run_partition_data(runs)
    return {run.partition for run in latest if run.status == dg.DagsterRunStatus.FAILURE}


def open_partitions(instance: dg.DagsterInstance, session: Session) -> None:
    add_partitions(instance, session.experiment.name, len(stream_of(session)))
    fail_abandoned_runs(instance, session.experiment.name)


def materialize_study_batch(
    instance: dg.DagsterInstance, session: Session, batch: int, changed: bool
) -> Sequence[BaseException]:
    """Unless nothing has changed since Dagster recorded it. Returns what stopped scoring."""
    key = partition_key(session.experiment.name, batch)
    if changed or key not in instance.get_materialized_partitions(arm_scores.key):
        return run_job(instance, session, STUDY.name, batch)
    return []


@cache
def _job(name: str) -> dg.JobDefinition:
    return defs.resolve_job_def(name)


def run_job(
    instance: dg.DagsterInstance, session: Session, job: str, batch: int
) -> Sequence[BaseException]:
    """Raises what stopped evolution, and returns what stopped scoring."""
    failures: dict[str, BaseException] = {}
    result = _job(job).execute_in_process(
        instance=instance,
        partition_key=partition_key(session.experiment.name, batch),
        resources={"session": session, "failures": failures},
        run_config=QUIET,
        tags={COMMAND_LINE_TAG: "true"},
        raise_on_error=False,
    )
    for step, error in failures.items():
        if step not in GOLD_STEPS:
            raise error
    if not result.success and not failures:
        raise KeyboardInterrupt
    return list(failures.values())
