"""Registering a study's partitions, and running or resuming them."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack
from dataclasses import dataclass

from tthe.evolution.ahead import get_ahead
from tthe.expectations.validator import VALIDATOR
from tthe.home import Home
from tthe.runs.registration import read_registration
from tthe.runs.session import Notify, Session, exclusive, open_session, silent
from tthe.store.store import Store
from tthe.study.ahead import follow_evolution
from tthe.study.design import Design
from tthe.study.enrolment import enrol
from tthe.study.result import StudyResult, study_result


def register_study(design: Design, home: Home, notify: Notify = silent) -> None:
    """Afterwards, one backfill of the job `study` runs all of it."""
    from tthe.pipelines.ui import register_partitions

    enrol(design, home, notify)
    register_partitions([], home)


def run_study(design: Design, home: Home, notify: Notify = silent) -> StudyResult:
    if home.cluster:
        from tthe.pipelines.instance import require_cluster

        require_cluster(home)
        from tthe.pipelines.cluster import run_on_workers

        run_on_workers(design, home, notify)
    else:
        enrol(design, home, notify)
        launch(design.plan.experiments, home, design.base.study.parallel, notify)
    store = Store(home.store)
    store.files.own(*(f"experiment={name}" for name in design.plan.experiments))
    return study_result(store, design.plan.name)


@dataclass(eq=False)
class _Run:
    session: Session
    closing: ExitStack
    ends: Sequence[Future[bool]]
    batch: int = 0
    """The next one for Dagster to record."""


def launch(experiments: Sequence[str], home: Home, width: int, notify: Notify) -> None:
    """Materialize every partition of these registered experiments, `width` of them at a time.

    The steps run in each experiment's own threads. This one only records the batches that have
    ended, so no model call waits for Dagster or for Great Expectations, and neither is shared.
    """
    waiting, going, scoring_errors = deque(experiments), list[_Run](), list[BaseException]()
    with ExitStack() as closing:

        def fill() -> None:
            while waiting and len(going) < width:
                going.append(_start(waiting.popleft(), home, notify, closing))

        fill()
        VALIDATOR.start()
        # Imported late, so that the first batches' calls are on their way meanwhile.
        from tthe.pipelines.instance import open_instance
        from tthe.pipelines.materialize import materialize_study_batch, open_partitions

        instance = closing.enter_context(open_instance(home))
        while going:
            wait([run.ends[run.batch] for run in going], return_when=FIRST_COMPLETED)
            for run in [run for run in going if run.ends[run.batch].done()]:
                if run.batch == 0:
                    open_partitions(instance, run.session)
                end = run.ends[run.batch]
                changed = end.exception() is not None or end.result()
                scoring_errors += materialize_study_batch(instance, run.session, run.batch, changed)
                end.result()
                run.batch += 1
                if run.batch == len(run.ends):
                    going.remove(run)
                    run.closing.close()
                    notify(f"{run.session.experiment.name}: done.")
                    fill()
    if scoring_errors:
        raise scoring_errors[0]


def _start(name: str, home: Home, notify: Notify, outer: ExitStack) -> _Run:
    closing = outer.enter_context(ExitStack())
    closing.enter_context(exclusive(home, name))
    experiment = read_registration(Store(home.store), name).experiment
    session = closing.enter_context(
        open_session(experiment, home, lambda m: notify(f"{name}: {m}"))
    )
    return _Run(session, closing, follow_evolution(session, get_ahead(session)))
