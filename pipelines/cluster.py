"""Running a study on workers. This process only queues each experiment's next batch."""

import time
from collections import Counter, deque
from collections.abc import Sequence
from contextlib import suppress
from typing import cast

import dagster as dg
from dagster._core.definitions.reconstruct import ReconstructableRepository
from dagster._core.launcher import LaunchRunContext
from dagster_postgres.utils import DagsterPostgresException
from sqlalchemy.exc import OperationalError

from tthe.assets.controls import arm_scores
from tthe.assets.partitions import add_partitions, parse_key, partition_key
from tthe.errors import BadInput, Outage, Stopped, TtheError
from tthe.home import POSTGRES, Home
from tthe.pipelines import definitions
from tthe.pipelines.endings import failures_of
from tthe.pipelines.instance import open_instance
from tthe.pipelines.launcher import LOST, ClusterLauncher
from tthe.pipelines.materialize import GOLD_STEPS, QUIET
from tthe.runs.history import current_links
from tthe.runs.registration import read_registration, read_stream
from tthe.runs.session import Notify, open_session
from tthe.scoring.score import is_scored
from tthe.store.locks import open_coordination
from tthe.store.store import Store
from tthe.study.design import Design
from tthe.study.enrolment import enrol
from tthe.study.scores import is_compared

STUDY_TAG = "tthe/study"
POLL_SECONDS = 0.25
ASTRAY_SECONDS = 10
"""How long a run may be neither in the queue nor with a worker before it is sent again."""
PATIENCE_SECONDS = 20
MOST_LOSSES = 3
"""A batch that ends its workers, as by taking all their memory, is not tried for ever."""
UNFINISHED = [
    dg.DagsterRunStatus[name] for name in ("NOT_STARTED", "STARTING", "STARTED", "CANCELING")
]


def run_on_workers(design: Design, home: Home, notify: Notify) -> None:
    models = [run.model for run in design.evolved + design.ablations]
    models += [arm.model for arm in design.frozen]
    if any(model.recording for model in models):
        raise BadInput("A study on a cluster takes no `model.recording`: workers share no file.")
    name, locks = design.plan.name, open_coordination(home)
    with locks.exclusive(f"Study `{name}`"), open_instance(home) as instance:
        dispatch = _Dispatch(instance, name, notify)
        try:
            dispatch.wait_for_leftovers()
            enrol(design, home, notify)
            dispatch.run({run: _to_do(instance, home, run) for run in design.plan.experiments})
        except KeyboardInterrupt:
            dispatch.cancel()
            raise
        except (DagsterPostgresException, OperationalError):
            raise Outage(f"Lost the connection to ${POSTGRES}.") from None


def _to_do(instance: dg.DagsterInstance, home: Home, name: str) -> deque[int]:
    store = Store(home.store)
    batches, done = range(len(read_stream(store, name))), set[int]()
    add_partitions(instance, name, len(batches))
    if committed := len(current_links(store, name)):
        recorded = instance.get_materialized_partitions(arm_scores.key)
        with open_session(read_registration(store, name).experiment, home) as session:
            done = {
                batch
                for batch in range(committed)
                if partition_key(name, batch) in recorded
                and is_scored(session, batch)
                and is_compared(session, batch)
            }
    return deque(batch for batch in batches if batch not in done)


class _Dispatch:
    def __init__(self, instance: dg.DagsterInstance, study: str, notify: Notify) -> None:
        self._instance, self._study, self._notify = instance, study, notify
        self._launcher = cast(ClusterLauncher, instance.run_launcher)
        self._launcher.queued()
        self._seen: dict[str, float] = {}
        """When each run under way was last in the queue or with a worker."""
        self._worked = time.monotonic()
        self._losses: Counter[tuple[str, int]] = Counter()
        self._stops: list[TtheError] = []
        self._scoring_errors: list[TtheError] = []

    def wait_for_leftovers(self) -> None:
        """The runs of a command that was killed. Those that a worker has are left to end."""
        if going := self._drop_unstarted():
            self._notify(f"Waiting for {going} runs that workers still have.")
        while self._drop_unstarted():
            time.sleep(POLL_SECONDS)

    def run(self, to_do: dict[str, deque[int]]) -> None:
        for name, batches in to_do.items():
            self._launch(name, batches)
        while self._seen and not self._stops:
            time.sleep(POLL_SECONDS)
            runs = self._instance.get_runs(dg.RunsFilter(run_ids=list(self._seen)))
            if len(runs) < len(self._seen):
                self._stops.append(Stopped("A run of this study was deleted."))
            self._look_after([run for run in runs if not run.is_finished])
            for run in (run for run in runs if run.is_finished):
                name, _ = _partition(run)
                self._conclude(run, to_do[name])
                self._launch(name, to_do[name])
        self.wait_for_leftovers()
        # A fault in the labels is raised only now, since it must not stop evolution.
        for error in self._stops + self._scoring_errors:
            raise error

    def cancel(self) -> None:
        with suppress(TtheError):
            for run in self._unfinished():
                self._launcher.terminate(run.run_id)

    def _unfinished(self) -> Sequence[dg.DagsterRun]:
        wanted = dg.RunsFilter(tags={STUDY_TAG: self._study}, statuses=UNFINISHED)
        return self._instance.get_runs(wanted)

    def _drop_unstarted(self) -> int:
        """Cancels the study's runs that no worker has, and returns how many are left."""
        runs = self._unfinished()
        idle = [run for run in runs if not self._launcher.has_worker(run)]
        for run in idle:
            self._launcher.terminate(run.run_id)
        return len(runs) - len(idle)

    def _launch(self, name: str, batches: deque[int]) -> None:
        if not batches:
            self._notify(f"{name}: done.")
        elif not self._stops:
            job, key = definitions.STUDY.name, partition_key(name, batches[0])
            code = ReconstructableRepository.for_module(definitions.__name__, "defs")
            definition = definitions.defs.resolve_job_def(job)
            run = self._instance.create_run_for_job(
                definition,
                run_config=QUIET,
                tags={**definition.get_tags_for_partition_key(key, None), STUDY_TAG: self._study},
                job_code_origin=code.get_reconstructable_job(job).get_python_origin(),
            )
            self._instance.launch_run(run.run_id, workspace=None)  # type: ignore[arg-type]
            self._seen[run.run_id] = time.monotonic()

    def _look_after(self, runs: Sequence[dg.DagsterRun]) -> None:
        """Fail the runs whose workers have died, and send again those that never reached one."""
        queued, now = self._launcher.queued(), time.monotonic()
        for run in runs:
            if self._launcher.is_among(run, queued):
                self._seen[run.run_id] = now
            elif self._launcher.has_worker(run):
                self._seen[run.run_id] = self._worked = now
            elif run.status != dg.DagsterRunStatus.STARTING:
                # It may have ended since it was read.
                if (fresh := self._instance.get_run_by_id(run.run_id)) and not fresh.is_finished:
                    self._instance.report_run_failed(fresh, LOST)
            elif now - self._seen[run.run_id] > ASTRAY_SECONDS:
                self._launcher.launch_run(LaunchRunContext(run, workspace=None))
                self._seen[run.run_id] = now
        if now - self._worked > PATIENCE_SECONDS:
            self._notify("Waiting for a free worker. `tthe worker` starts one.")
            self._worked = float("inf")

    def _conclude(self, run: dg.DagsterRun, batches: deque[int]) -> None:
        """Takes the run's batch off `batches`, unless it has to be run again."""
        del self._seen[run.run_id]
        name, batch = _partition(run)
        failures = {} if run.is_success else failures_of(self._instance, run)
        self._stops += [error for step, error in failures.items() if step not in GOLD_STEPS]
        if run.status == dg.DagsterRunStatus.CANCELED:
            self._stops.append(Stopped(f"Batch {batch} of `{name}` was cancelled."))
        elif run.is_success or (failures and failures.keys() <= GOLD_STEPS):
            self._scoring_errors += failures.values()
            self._notify(f"{name}: batch {batches.popleft()} has ended.")
        elif not failures:
            self._losses[name, batch] += 1
            self._notify(f"{name}: batch {batch} has lost its worker, and goes to another.")
            if self._losses[name, batch] == MOST_LOSSES:
                lost = f"Batch {batch} of `{name}` has lost {MOST_LOSSES} workers."
                self._stops.append(Outage(f"{lost} See run {run.run_id} in `tthe ui`."))


def _partition(run: dg.DagsterRun) -> tuple[str, int]:
    return parse_key(run.tags["dagster/partition"])
