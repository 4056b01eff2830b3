"""A run that Dagster launched, in a process of its own and perhaps on another machine."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import count, takewhile
from typing import Any

import dagster as dg

from tthe.assets.intake import incoming_harness
from tthe.assets.partitions import parse_key, partition_key
from tthe.assets.work import Work
from tthe.expectations.engine import ENGINE
from tthe.experiment import Experiment
from tthe.experiment_file import load_experiment
from tthe.home import Home
from tthe.pipelines.pending import check_set_up, warm
from tthe.pipelines.queue import PARTITION_TAG, PROCESS_TAG
from tthe.runs.history import head_of
from tthe.runs.inputs import fetch_inputs
from tthe.runs.registration import FREE_TO_CHANGE, read_registration
from tthe.runs.session import Notify, Session, exclusive, open_session
from tthe.runs.tables import COMMITS
from tthe.store.locks import Coordination, open_coordination
from tthe.store.store import Store, batch_key
from tthe.util.interpreter import favour_waiting_threads

STALE = "Stale: an earlier batch or a person has since replaced the harness that it grew from."
UNREACHED = "Not run: the batch stopped before this check."

_kept: dict[Home, Coordination] = {}
"""A process shows that it lives only while it keeps its locks open."""


def claim(instance: dg.DagsterInstance, run: dg.DagsterRun, home: Home) -> None:
    _kept[home] = open_coordination(home)
    instance.add_run_tags(run.run_id, {PROCESS_TAG: _kept[home].holder})


@dg.resource(description="The registered experiment that the run's partition names.")
def work(context: dg.InitResourceContext) -> Iterator[Work]:
    instance, run, log, home = context.instance, context.run, context.log, Home.from_environment()
    assert instance and run and log
    favour_waiting_threads()
    claim(instance, run, home)
    ENGINE.start()
    name, batch = parse_key(run.tags[PARTITION_TAG])
    with ExitStack() as closing:

        def open_() -> Session:
            session = closing.enter_context(_registered(name, batch, home, log.info))
            if run.job_name in ("evolve", "study") and not run.step_keys_to_execute:
                check_set_up(session)
                warm(session, batch)
            return session

        shared = Work(open_, lambda: _mark_stale_batches(instance, Store(home.store), name))
        yield shared
    if shared.stop or shared.fault:
        _mark_unreached_checks(instance, run)


@contextmanager
def _registered(name: str, batch: int, home: Home, notify: Notify) -> Iterator[Session]:
    """Holds the experiment's lock."""
    store = Store(home.store)
    with exclusive(home, name):
        registered = read_registration(store, name).experiment
        here = fetch_inputs(home, store, registered) if home.cluster else as_edited(registered)
        with open_session(here, home, notify, registered) as session:
            # Decisions are the one thing that is written without the lock.
            own = [f"experiments/{name}/{part}" for part in ("settings", "duties")]
            own += [f"experiment={name}/batch={batch_key(b)}" for b in (batch - 1, batch)]
            session.store.files.own(*own)
            yield session


def as_edited(registered: Experiment) -> Experiment:
    """With what an error may have advised: another key, address, budget, sandbox or suite."""
    source = registered.source
    if source is None or not source.file.exists():
        return registered
    edited, free = load_experiment(source.file, source.overrides), FREE_TO_CHANGE["model"]
    sections = ["budget", "checks", "sandbox"]
    if edited.model.model_dump(exclude=free) == registered.model.model_dump(exclude=free):
        sections.append("model")
    return registered.model_copy(update={key: getattr(edited, key) for key in sections})


def _mark_stale_batches(instance: dg.DagsterInstance, store: Store, name: str) -> None:
    """Dagster does not know that a batch grows from the one before, so their checks are failed."""
    later = count(head_of(store, name).batches)
    for batch in takewhile(lambda batch: store.partition(name, batch).file(COMMITS), later):
        for check in incoming_harness.asset.check_keys:
            _fail(instance, check, partition_key(name, batch), STALE, dg.AssetCheckSeverity.ERROR)


def _mark_unreached_checks(instance: dg.DagsterInstance, run: dg.DagsterRun) -> None:
    """A run from the lineage page plans its checks, and Dagster would show them all in red."""

    def checks(kind: dg.DagsterEventType) -> set[dg.AssetCheckKey]:
        events = instance.all_logs(run.run_id, of_type=kind)
        found: list[Any] = [event.get_dagster_event().event_specific_data for event in events]
        return {dg.AssetCheckKey(it.asset_key, it.check_name) for it in found}

    kinds = dg.DagsterEventType
    for check in checks(kinds.ASSET_CHECK_EVALUATION_PLANNED) - checks(
        kinds.ASSET_CHECK_EVALUATION
    ):
        _fail(instance, check, run.tags[PARTITION_TAG], UNREACHED, dg.AssetCheckSeverity.WARN)


def _fail(
    instance: dg.DagsterInstance,
    check: dg.AssetCheckKey,
    partition: str,
    why: str,
    severity: dg.AssetCheckSeverity,
) -> None:
    evaluation = dg.AssetCheckEvaluation(
        check.asset_key, check.name, False, severity=severity, description=why, partition=partition
    )
    instance.report_runless_asset_event(evaluation)
