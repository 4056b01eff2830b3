"""The code location: all assets, the jobs over them, and the session that a run works in."""

from collections.abc import Iterator

import dagster as dg

from tthe.assets import candidates, controls, gold, intake, observation, selection
from tthe.assets.partitions import parse_key
from tthe.errors import TtheError
from tthe.evolution.ahead import start_evolving
from tthe.expectations.validator import VALIDATOR
from tthe.home import Home
from tthe.pipelines.endings import record_failures
from tthe.pipelines.sensors import sensors
from tthe.pipelines.sessions import open_registered
from tthe.pipelines.staleness import mark_stale_batches
from tthe.runs.history import links
from tthe.runs.registration import stream_of
from tthe.runs.session import Session
from tthe.util.interpreter import favour_waiting_threads

LOOP = [
    intake.batch_tasks,
    intake.incoming_harness,
    observation.traces,
    observation.proxy_signals,
    candidates.cases,
    candidates.candidate_harnesses,
    selection.judge_verdicts,
    selection.committed_harness,
]
ASSETS = [*LOOP, observation.seed_traces, gold.gold_labels, gold.gold_scores]

STUDY_ASSETS = [controls.control_answers, controls.frozen_answers, controls.arm_scores]

EVOLVE = dg.define_asset_job(
    "evolve", ASSETS, description="One batch, from its tasks to its scores."
)
STUDY = dg.define_asset_job(
    "study", description="One batch of a study's run: evolution, then its controls."
)
SCORE = dg.define_asset_job(
    "score",
    [gold.gold_labels, gold.gold_scores],
    description="Score a committed batch again, after its labels have changed.",
)


@dg.resource(
    description="The registered experiment that the run's partition names.",
    required_resource_keys={"failures"},
)
def registered_session(context: dg.InitResourceContext) -> Iterator[Session]:
    assert context.run and context.log and context.instance
    favour_waiting_threads()
    name, batch = parse_key(context.run.tags["dagster/partition"])
    failed: dict[str, Exception] = context.resources.failures
    try:
        with open_registered(name, Home.from_environment(), context.log.info) as session:
            _get_ahead(context.instance, context.run, session, batch)
            yield session
            mark_stale_batches(context.instance, list(links(session.store, name)))
    except Exception as error:
        failed["session"] = error
        if isinstance(error, TtheError):
            raise dg.Failure(str(error), allow_retries=False) from error
        raise
    finally:
        record_failures(context.instance, context.run, failed)


def _get_ahead(
    instance: dg.DagsterInstance, run: dg.DagsterRun, session: Session, batch: int
) -> None:
    """A run of the whole loop starts its steps at once, as the command line does."""
    plan = instance.get_execution_plan_snapshot(run.execution_plan_snapshot_id or "")
    loop = {asset.op.name for asset in LOOP}
    if loop <= set(plan.step_keys_to_execute) and batch < len(stream_of(session)):
        start_evolving(session, [batch])
        VALIDATOR.start()


@dg.resource(description="The error of each step that failed, by asset.")
def failures() -> dict[str, Exception]:
    return {}


defs = dg.Definitions(
    assets=ASSETS + STUDY_ASSETS,
    jobs=[EVOLVE, STUDY, SCORE],
    sensors=sensors(EVOLVE, SCORE),
    resources={"session": registered_session, "failures": failures},
    # A step mostly waits, and a process for each would cost more than the step itself.
    executor=dg.in_process_executor,
)
