"""Running an experiment's pending batches as Dagster runs in this process."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial

import dagster as dg

from tthe.assets.partitions import add_partitions, partition_key
from tthe.assets.work import Work
from tthe.pipelines.definitions import defs
from tthe.pipelines.instance import open_instance
from tthe.pipelines.pending import Pending, warm
from tthe.pipelines.queue import EXPERIMENT_TAG, PROCESS_TAG, fail_lost_runs
from tthe.runs.registration import stream_of
from tthe.runs.session import Session
from tthe.store.locks import open_coordination

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}

_turn = threading.Lock()
"""Only one thread at a time is inside Dagster. Each run's start sets up logging anew, which
deadlocks with another run that is logging an event."""


def materialize(
    session: Session, to_do: Sequence[Pending], report: Callable[[int], None] = lambda _: None
) -> list[Exception]:
    """Returns the faults in scoring, which must not stop evolution. `report` counts the runs."""
    name, locks = session.experiment.name, open_coordination(session.home)
    batches, warned, faults = len(stream_of(session)), set[str](), list[Exception]()
    with _turn, open_instance(session.home) as instance:
        add_partitions(instance, name, batches)
        fail_lost_runs(instance, session.home)
        for done, (batch, job) in enumerate(to_do, 1):
            work = Work(lambda: session, aside=_aside, warned=warned)
            if batch + 1 < batches:
                work.on_commit = partial(warm, session, batch + 1)
            result = _job(job).execute_in_process(
                instance=instance,
                partition_key=partition_key(name, batch),
                resources={"work": work},
                run_config=QUIET,
                tags={EXPERIMENT_TAG: name, PROCESS_TAG: locks.holder},
                raise_on_error=False,
            )
            if work.stop:
                raise work.stop
            if not result.success and not work.fault:
                raise KeyboardInterrupt
            faults += filter(None, [work.fault])
            report(done)
    return faults


@contextmanager
def _aside() -> Iterator[None]:
    _turn.release()
    try:
        yield
    finally:
        _turn.acquire()


@cache
def _job(name: str) -> dg.JobDefinition:
    return defs.resolve_job_def(name)
