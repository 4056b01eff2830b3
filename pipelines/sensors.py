"""Each tick compares the folders with the store, so a restart loses nothing."""

import json
import os
import time
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import takewhile
from typing import Any

import dagster as dg

from tthe.assets.partitions import add_partitions, partition_key
from tthe.assets.work import cause_first
from tthe.errors import BadInput
from tthe.experiment import Experiment
from tthe.home import Home
from tthe.pipelines.launched import as_edited, claim
from tthe.pipelines.orders import requests_for_orders
from tthe.pipelines.pending import Pending, pending
from tthe.pipelines.queue import fail_lost_runs
from tthe.pipelines.ui import WATCHED
from tthe.runs.arrived_gold import RECORDS
from tthe.runs.folders import sightings
from tthe.runs.history import head_of
from tthe.runs.registration import STREAM, Stream, read_registration, read_stream
from tthe.runs.session import open_session
from tthe.scoring.labels import read_labels
from tthe.serving.stream import answer_arrivals, has_work, unanswered_batches
from tthe.serving.unrecorded import in_service_settings
from tthe.store.locks import open_coordination
from tthe.store.segments import segments
from tthe.store.store import Store
from tthe.util.values import digest

WATCHED_TAG = "tthe/watched"
WORK_TAG = "tthe/work"
FIRST_RETRY_SECONDS = 5
LAST_RETRY_SECONDS = 600
RUNNING = dg.DefaultSensorStatus.RUNNING


@dg.op(
    description="Take the inbox's tasks, form batches, and answer them with the harness in service."
)
def write_answers(context: dg.OpExecutionContext) -> None:
    home, tagged = Home.from_environment(), context.run.tags.get(WATCHED_TAG)
    claim(context.instance, context.run, home)
    with cause_first():
        if not (names := [tagged] if tagged else _watched_names()):
            raise BadInput("No inbox is being watched. Start `tthe watch EXP` in place of the UI.")
        for name in names:
            with open_coordination(home).exclusive(f"The inbox of `{name}`"):
                experiment = as_edited(read_registration(Store(home.store), name).experiment)
                with open_session(in_service_settings(experiment), home, context.log.info) as it:
                    answer_arrivals(it)


@dg.job(description="Answer what has arrived. The `inbox` sensor starts it.")
def answer() -> None:
    write_answers()


def inbox(context: dg.SensorEvaluationContext) -> Iterator[dg.RunRequest]:
    """Has arriving tasks answered, and then evolves on their batches, one after the other."""
    for store, experiment in _watched():
        name, stream = experiment.name, _stream(store, experiment.name)
        if has_work(store, experiment, stream):
            yield from _request(context, name, None)
        batch = head_of(store, name).batches
        if batch < len(stream) and batch not in unanswered_batches(store, name, stream):
            add_partitions(context.instance, name, len(stream))
            yield from _request(context, name, Pending(batch, "evolve"))


def labels(context: dg.SensorEvaluationContext) -> Iterator[dg.RunRequest]:
    """Scores the committed batches that lack scores, or whose labels have changed."""
    settled = json.loads(context.cursor or "{}")
    for store, experiment in _watched():
        name, state = experiment.name, label_state(store, experiment)
        first = settled.get(f"{name} {state}", 0)
        if state is None or first == (committed := head_of(store, name).batches):
            continue
        unscored = _unscored(context, experiment, first)
        settled = {key: n for key, n in settled.items() if key.split()[0] != name}
        settled[f"{name} {state}"] = unscored[0].batch if unscored else committed
        for item in unscored:
            yield from _request(context, name, item)
    context.update_cursor(json.dumps(settled))


def studies(context: dg.SensorEvaluationContext) -> Iterator[dg.RunRequest]:
    """Queues the batches that `tthe study` has ordered from a cluster."""
    if (home := Home.from_environment()).cluster:
        yield from requests_for_orders(context.instance, home)


def lost_runs(context: dg.SensorEvaluationContext) -> None:
    """Fails the runs whose process has died, which would hold their place in the queue."""
    fail_lost_runs(context.instance, Home.from_environment())


def over(jobs: Sequence[Any]) -> list[dg.SensorDefinition]:
    return [
        dg.sensor(jobs=targets, minimum_interval_seconds=seconds, default_status=RUNNING)(tick)
        for tick, targets, seconds in [
            (inbox, [answer, *jobs], 2),
            (labels, jobs, 5),
            (studies, jobs, 2),
            (lost_runs, None, 5),
        ]
    ]


def _watched_names() -> list[str]:
    return os.environ.get(WATCHED, "").split()


def _watched() -> Iterator[tuple[Store, Experiment]]:
    for name in _watched_names():
        store = Store(Home.from_environment().store)
        yield store, read_registration(store, name).experiment


def _stream(store: Store, name: str) -> Stream:
    return _stream_at(store.files.url, name, segments(store, name, STREAM).latest())


@lru_cache(maxsize=16)
def _stream_at(url: str, name: str, _newest_file: str | None) -> Stream:
    return read_stream(Store(url), name)


def _request(
    context: dg.SensorEvaluationContext, name: str, item: Pending | None
) -> Iterator[dg.RunRequest]:
    """Nothing while this work is under way. After each failure, twice the wait before the next."""
    tags = {WATCHED_TAG: name, WORK_TAG: f"batch {item.batch}" if item else "answers"}
    runs = context.instance.get_run_records(dg.RunsFilter(tags=tags), limit=10)
    if runs and not runs[0].dagster_run.is_finished:
        return
    if failed := list(takewhile(lambda record: record.dagster_run.is_failure, runs)):
        wait = min(FIRST_RETRY_SECONDS * 2 ** (len(failed) - 1), LAST_RETRY_SECONDS)
        if time.time() < failed[0].update_timestamp.timestamp() + wait:
            return
    if item:
        key = partition_key(name, item.batch)
        yield dg.RunRequest(job_name=item.job, tags=tags, partition_key=key)
    else:
        yield dg.RunRequest(job_name=answer.name, tags={**tags, "dagster/priority": "1"})


def label_state(store: Store, experiment: Experiment) -> str | None:
    """Changes with the labels. None while a file is still being written."""
    places = filter(None, [experiment.tasks.path, experiment.tasks.labels])
    files = [file for place in places for file in sightings(place)]
    if any(file.quiet_seconds < experiment.live.settle_seconds for file in files):
        return None
    arrived = segments(store, experiment.name, RECORDS).latest()
    return digest([file.key for file in files], arrived, experiment.model_dump_json())


def _unscored(
    context: dg.SensorEvaluationContext, experiment: Experiment, first: int
) -> list[Pending]:
    try:
        with open_session(experiment, notify=context.log.info) as session:
            read_labels(session)
            to_do = pending(session, first, on_any_data=True)
            return list(takewhile(lambda item: not item.evolves, to_do))
    except BadInput as error:
        context.log.error(f"The scores of `{experiment.name}` stay as they are. {error}")
        return []
