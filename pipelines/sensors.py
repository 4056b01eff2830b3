"""The live stream. Each tick compares the folders with the store, so a restart loses nothing."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile

import dagster as dg
from dagster._core.definitions.target import ExecutableDefinition

from tthe.assets.partitions import add_partitions, partition_key
from tthe.errors import BadInput, TtheError
from tthe.experiment import Experiment
from tthe.home import Home
from tthe.runs.arrivals import RECORDS, segments
from tthe.runs.folders import sightings
from tthe.runs.history import current_links
from tthe.runs.registration import read_registration, read_stream
from tthe.runs.session import open_session
from tthe.runs.tables import SEED_TRACES
from tthe.scoring.labels import read_labels
from tthe.scoring.score import is_scored
from tthe.serving.stream import answer_arrivals, has_work, unanswered_batches
from tthe.serving.unrecorded import in_service_settings
from tthe.store.locks import open_coordination
from tthe.store.store import Store
from tthe.util.values import digest

WATCHED = "TTHE_WATCH"
"""The variable in which `tthe watch` names its experiments. No others are touched."""
EXPERIMENT_TAG = "tthe/watched"
WORK_TAG = "tthe/work"
FIRST_RETRY_SECONDS = 5
LAST_RETRY_SECONDS = 600
RUNNING = dg.DefaultSensorStatus.RUNNING


@contextmanager
def _named_failures() -> Iterator[None]:
    try:
        yield
    except TtheError as error:
        raise dg.Failure(str(error), allow_retries=False) from None


@dg.op(
    description="Take the inbox's tasks, form batches, and answer them with the harness in service."
)
def write_answers(context: dg.OpExecutionContext) -> None:
    name, home = context.run.tags[EXPERIMENT_TAG], Home.from_environment()
    with _named_failures(), open_coordination(home).exclusive(f"The inbox of `{name}`"):
        experiment = in_service_settings(read_registration(Store(home.store), name).experiment)
        with open_session(experiment, home, context.log.info) as session:
            answer_arrivals(session)


@dg.job(description="Answer what has arrived. The `inbox` sensor starts it.")
def answer() -> None:
    write_answers()


def sensors(evolve: ExecutableDefinition, score: ExecutableDefinition) -> list[dg.SensorDefinition]:
    @dg.sensor(jobs=[answer, evolve], minimum_interval_seconds=2, default_status=RUNNING)
    def inbox(context: dg.SensorEvaluationContext) -> Iterator[dg.RunRequest]:
        """Has arriving tasks answered, and then evolves on their batches, one after the other."""
        for store, experiment in _watched():
            name, stream = experiment.name, read_stream(store, experiment.name)
            if has_work(store, experiment, stream):
                yield from _request(context, name, answer.name)
            batch = len(current_links(store, name))
            if batch < len(stream) and batch not in unanswered_batches(store, name, stream):
                add_partitions(context.instance, name, len(stream))
                yield from _request(context, name, evolve.name, batch)

    @dg.sensor(jobs=[evolve, score], minimum_interval_seconds=5, default_status=RUNNING)
    def labels(context: dg.SensorEvaluationContext) -> Iterator[dg.RunRequest]:
        """Scores again the committed batches whose labels have changed."""
        settled = json.loads(context.cursor or "{}")
        for store, experiment in _watched():
            name, state = experiment.name, _label_state(store, experiment)
            if state is None or settled.get(name) == state:
                continue
            unscored = _unscored(context, experiment)
            settled[name] = None if unscored else state
            for batch in unscored:
                # A run that was cut off after its commit may lack the baseline too.
                job = score if store.partition(name, batch).file(SEED_TRACES) else evolve
                yield from _request(context, name, job.name, batch)
        context.update_cursor(json.dumps(settled))

    return [inbox, labels]


def _watched() -> Iterator[tuple[Store, Experiment]]:
    for name in os.environ.get(WATCHED, "").split():
        store = Store(Home.from_environment().store)
        yield store, read_registration(store, name).experiment


def _request(
    context: dg.SensorEvaluationContext, name: str, job: str, batch: int | None = None
) -> Iterator[dg.RunRequest]:
    """Nothing while this work is under way. After each failure, twice the wait before the next."""
    tags = {EXPERIMENT_TAG: name, WORK_TAG: "answers" if batch is None else f"batch {batch}"}
    runs = context.instance.get_run_records(dg.RunsFilter(tags=tags), limit=10)
    if runs and not runs[0].dagster_run.is_finished:
        return
    if failed := list(takewhile(lambda record: record.dagster_run.is_failure, runs)):
        wait = min(FIRST_RETRY_SECONDS * 2 ** (len(failed) - 1), LAST_RETRY_SECONDS)
        if time.time() < failed[0].update_timestamp.timestamp() + wait:
            return
    if batch is None:
        yield dg.RunRequest(job_name=job, tags={**tags, "dagster/priority": "1"})
    else:
        yield dg.RunRequest(job_name=job, tags=tags, partition_key=partition_key(name, batch))


def _label_state(store: Store, experiment: Experiment) -> str | None:
    """Changes with all that scores depend on. None while a file is still being written."""
    places = filter(None, [experiment.tasks.path, experiment.tasks.labels])
    files = [file for place in places for file in sightings(place)]
    if any(file.quiet_seconds < experiment.live.settle_seconds for file in files):
        return None
    commits = [digest(link.commit.model_dump()) for link in current_links(store, experiment.name)]
    arrived = segments(store, experiment.name, RECORDS).latest()
    return digest([file.key for file in files], commits, arrived, experiment.model_dump_json())


def _unscored(context: dg.SensorEvaluationContext, experiment: Experiment) -> list[int]:
    try:
        with open_session(experiment, notify=context.log.info) as session:
            read_labels(session)
            committed = len(current_links(session.store, experiment.name))
            return [batch for batch in range(committed) if not is_scored(session, batch)]
    except BadInput as error:
        context.log.error(f"The scores of `{experiment.name}` stay as they are. {error}")
        return []
