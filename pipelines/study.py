"""Registering a study's partitions, and running or resuming them."""

import threading
from collections.abc import Sequence
from contextlib import ExitStack

from tthe.errors import Stopped
from tthe.home import Home
from tthe.pipelines.run import run_pending
from tthe.runs.registration import read_registration
from tthe.runs.session import Notify, exclusive, open_session, silent
from tthe.store.store import Store
from tthe.study.design import Design
from tthe.study.enrolment import enrol
from tthe.study.result import StudyResult, study_result
from tthe.util.concurrency import gather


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
        _run_here(design.plan.experiments, home, design.base.study.parallel, notify)
    store = Store(home.store)
    store.files.own(*(f"experiment={name}" for name in design.plan.experiments))
    return study_result(store, design.plan.name)


def _run_here(experiments: Sequence[str], home: Home, width: int, notify: Notify) -> None:
    """`width` at a time, each as `tthe run` would. After a failure, no further batch starts."""
    errors, faults, stopping = list[Exception](), list[Exception](), threading.Event()

    def go_on(*_: int) -> None:
        if stopping.is_set():
            raise errors[0] if errors else Stopped("Interrupted.")

    def run_one(name: str) -> None:
        try:
            go_on()
            with sessions.enter_context(ExitStack()) as closing:
                closing.enter_context(exclusive(home, name))
                experiment = read_registration(Store(home.store), name).experiment
                opening = open_session(experiment, home, lambda said: notify(f"{name}: {said}"))
                faults.extend(run_pending(closing.enter_context(opening), on_batch=go_on))
            notify(f"{name}: done.")
        except Exception as error:
            errors.append(error)
            stopping.set()

    # Ctrl-C reaches only this thread, so it closes the sessions of the others.
    with ExitStack() as sessions:
        sessions.callback(stopping.set)
        gather(run_one, experiments, width)
    for error in errors + faults:
        raise error
