"""A study on workers. Dagster's daemon runs it: this process orders its batches, and watches."""

import secrets
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import cast

import dagster as dg
from dagster_postgres.utils import DagsterPostgresException
from sqlalchemy.exc import OperationalError

from tthe.assets.partitions import add_partitions, parse_key
from tthe.assets.work import EXIT_CODE
from tthe.errors import BadInput, CheckFailed, Outage, Stopped, TtheError
from tthe.home import POSTGRES, Home
from tthe.pipelines.definitions import STAGES
from tthe.pipelines.instance import open_instance
from tthe.pipelines.launcher import ClusterLauncher
from tthe.pipelines.orders import FINISHED, ORDER_TAG, STUDY_TAG, Order, placed
from tthe.pipelines.pending import Pending, pending
from tthe.pipelines.queue import PARTITION_TAG, fail_lost_runs
from tthe.pipelines.ui import DAEMON_LOCK, daemon
from tthe.runs.registration import read_registration, stream_of
from tthe.runs.session import Notify, open_session
from tthe.store.locks import open_coordination
from tthe.store.store import Store
from tthe.study.design import Design
from tthe.study.enrolment import enrol

POLL_SECONDS = 0.5
ASTRAY_SECONDS = 60
"""How long a run may be neither in Redis nor with a worker before it counts as lost."""
PATIENCE_SECONDS = 30
MOST_LOSSES = 3
"""A batch that ends its workers, as by taking all their memory, is not tried for ever."""
UNFINISHED = [status for status in dg.DagsterRunStatus if status not in FINISHED]
AT_WORK = (dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING)
KINDS = {kind.exit_code: kind for kind in (CheckFailed, BadInput, Stopped)}
GOLD_STEPS = {stage.name for stage in STAGES if stage.reads_gold}


def run_on_workers(design: Design, home: Home, notify: Notify) -> None:
    models = [run.model for run in design.evolved + design.ablations]
    models += [arm.model for arm in design.frozen]
    if any(model.recording for model in models):
        raise BadInput("A study on a cluster takes no `model.recording`: workers share no file.")
    name = design.plan.name
    with (
        open_coordination(home).exclusive(f"Study `{name}`"),
        open_instance(home) as instance,
        ExitStack() as closing,
    ):
        watch = _Watch(instance, home, name, notify, closing)
        try:
            watch.clear()
            enrol(design, home, notify)
            watch.complete(design.plan.experiments)
        except KeyboardInterrupt:
            with suppress(TtheError):
                watch.cancel(watch.unfinished())
            raise
        except (DagsterPostgresException, OperationalError):
            raise Outage(f"Lost the connection to ${POSTGRES}.") from None


class _Watch:
    def __init__(
        self, instance: dg.DagsterInstance, home: Home, study: str, notify: Notify, stack: ExitStack
    ) -> None:
        self._instance, self._home, self._study = instance, home, study
        self._notify, self._stack, self._locks = notify, stack, open_coordination(home)
        self._launcher = cast(ClusterLauncher, instance.run_launcher)
        self._launcher.queued()
        self._worked = time.monotonic()
        self._in_redis: dict[str, float] = {}
        self._faults: list[TtheError] = []

    def complete(self, experiments: Sequence[str]) -> None:
        losses: Counter[str] = Counter()
        while lost := self._order({name: self._pending(name) for name in experiments}):
            losses[key := lost.tags[PARTITION_TAG]] += 1
            if losses[key] == MOST_LOSSES:
                said = f"{_named(lost)} has lost {MOST_LOSSES} workers."
                raise Outage(f"{said} See run {lost.run_id} in `tthe ui`.")
            self._notify(f"{_named(lost)} has lost its worker, and goes to another.")
        # Raised only now, since a fault in the labels must not stop evolution.
        if self._faults:
            raise self._faults[0]

    def unfinished(self) -> Sequence[dg.DagsterRun]:
        wanted = dg.RunsFilter(tags={STUDY_TAG: self._study}, statuses=UNFINISHED)
        return self._instance.get_runs(wanted)

    def cancel(self, runs: Sequence[dg.DagsterRun]) -> None:
        for run in runs:
            self._instance.run_coordinator.cancel_run(run.run_id)

    def clear(self) -> None:
        """Cancels the study's runs that no worker has, and waits for the others."""
        while runs := self.unfinished():
            self.cancel([run for run in runs if run.status not in AT_WORK])
            fail_lost_runs(self._instance, self._home)
            time.sleep(POLL_SECONDS)

    def _pending(self, name: str) -> list[Pending]:
        experiment = read_registration(Store(self._home.store), name).experiment
        with open_session(experiment, self._home) as session:
            add_partitions(self._instance, name, len(stream_of(session)))
            return list(pending(session))

    def _order(self, to_do: dict[str, list[Pending]]) -> dg.DagsterRun | None:
        """Returns a run that has lost its worker, and raises what has stopped one."""
        order = Order(id=secrets.token_hex(6), process=self._locks.holder, to_do=to_do)
        with placed(self._home, self._study, order):
            stopped = next(filter(self._stops, self._ended_runs(order)), None)
        if stopped is None:
            return None
        self.clear()
        if stopped.status == dg.DagsterRunStatus.CANCELED:
            raise Stopped(f"{_named(stopped)} was cancelled.")
        for step, error in _errors(self._instance, stopped).items():
            if step not in GOLD_STEPS:
                raise error
        return stopped

    def _stops(self, run: dg.DagsterRun) -> bool:
        errors = {} if run.is_success else _errors(self._instance, run)
        if goes_on := run.is_success or (errors and errors.keys() <= GOLD_STEPS):
            self._faults += errors.values()
            self._notify(f"{_named(run)} has ended.")
        return not goes_on

    def _ended_runs(self, order: Order) -> Iterator[dg.DagsterRun]:
        """Oldest first, so that a batch's own failure comes before that of the next."""
        wanted, seen = dg.RunsFilter(tags={ORDER_TAG: order.id}, statuses=FINISHED), set[str]()
        while len(seen) < sum(map(len, order.to_do.values())):
            self._look_after_the_queue()
            time.sleep(POLL_SECONDS)
            if new := set(self._instance.get_run_ids(wanted)) - seen:
                seen |= new
                yield from reversed(self._instance.get_runs(dg.RunsFilter(run_ids=list(new))))

    def _look_after_the_queue(self) -> None:
        # A cluster needs one daemon: that of `tthe ui`, of another study, or else ours.
        with suppress(TimeoutError):
            self._stack.enter_context(self._locks.lock(DAEMON_LOCK, wait_seconds=0))
            self._stack.enter_context(daemon(self._home))
        runs, queued, now = self.unfinished(), self._launcher.queued(), time.monotonic()
        for run in runs:
            if run.status in AT_WORK:
                self._worked = now
            elif run.status != dg.DagsterRunStatus.STARTING or self._launcher.is_among(run, queued):
                self._in_redis.pop(run.run_id, None)
            elif now - self._in_redis.setdefault(run.run_id, now) > ASTRAY_SECONDS:
                self._instance.report_run_failed(run, "Redis has lost this run.")
        if now - self._worked > PATIENCE_SECONDS:
            self._notify("Waiting for a free worker. `tthe worker` starts one.")
            self._worked = float("inf")


def _named(run: dg.DagsterRun) -> str:
    name, batch = parse_key(run.tags[PARTITION_TAG])
    return f"Batch {batch} of `{name}`"


def _errors(instance: dg.DagsterInstance, run: dg.DagsterRun) -> dict[str, TtheError]:
    """By step. There are none where the worker died."""
    errors: dict[str, TtheError] = {}
    for entry in instance.all_logs(run.run_id, of_type=dg.DagsterEventType.STEP_FAILURE):
        data, step = entry.get_dagster_event().step_failure_data, entry.step_key or ""
        if (failure := data.user_failure_data) and EXIT_CODE in failure.metadata:
            kind = KINDS[int(str(failure.metadata[EXIT_CODE].value))]
            errors[step] = kind(f"On a worker: {failure.description}")
        else:
            errors[step] = CheckFailed(f"{step} crashed. See run {run.run_id} in `tthe ui`.")
    return errors
