"""What an experiment has left to do, for the command line, studies, sensors and the cluster."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from tthe.assets.blocks import is_blocked
from tthe.evolution import steps
from tthe.evolution.observe import run_harness
from tthe.expectations.suites import read_suite
from tthe.runs.arrivals import read_arrivals
from tthe.runs.arrived_gold import copy_out_of_gold
from tthe.runs.history import due_harness, head_of
from tthe.runs.registration import Stream, read_registration, register, stream_lock, stream_of
from tthe.runs.session import Session
from tthe.runs.tables import COMMITS, SEED_TRACES
from tthe.scoring.score import is_scored
from tthe.study.plan import is_in_study
from tthe.study.scores import is_compared
from tthe.tasks.types import Task
from tthe.util.concurrency import gather, spawn

Job = Literal["evolve", "study", "finish", "score"]


class Pending(NamedTuple):
    batch: int
    job: Job

    @property
    def evolves(self) -> bool:
        return self.job in ("evolve", "study")


def pending(
    session: Session, first: int = 0, on_any_data: bool = False, after_edits: bool = False
) -> Iterator[Pending]:
    """In order, from batch `first`.

    `on_any_data` lets scores stand when a database has changed. `after_edits` has batches evolve
    again once the user's own tools have been edited.
    """
    store, name = session.store, session.experiment.name
    committed, in_study = head_of(store, name).batches, is_in_study(store, name)
    if after_edits:
        committed = _unedited(session, committed)
    for batch in range(first, len(stream_of(session))):
        partition = session.partition(batch)
        if batch >= committed:
            yield Pending(batch, "study" if in_study else "evolve")
        elif not partition.file(SEED_TRACES) or (in_study and not is_compared(session, batch)):
            yield Pending(batch, "finish")
        elif is_blocked(partition) or not is_scored(session, batch, on_any_data=on_any_data):
            yield Pending(batch, "score")


def _unedited(session: Session, committed: int) -> int:
    """How many batches ran on today's tools. What a live stream has answered stays as it was."""
    if not session.own_tools([]) or read_arrivals(session.store, session.experiment.name):
        return committed
    for batch, tasks in enumerate(stream_of(session)[:committed]):
        if session.partition(batch).one(COMMITS).own_tools not in ("", session.own_tools(tasks)):
            return batch
    return committed


def warm(session: Session, batch: int) -> None:
    """Have a batch's first replies on their way while Dagster starts its run.

    This fills caches and writes no table. The assets meet any failure again, and report it.
    """

    def fill() -> None:
        store, name, tasks = session.store, session.experiment.name, stream_of(session)[batch]
        if harness := due_harness(store, name, batch):
            steps.warm(session, batch, harness)
            seed = read_registration(store, name).seed_harness
            gather(lambda task: run_harness(session, seed, task), tasks)

    spawn(fill)


def enter(session: Session, tasks: Sequence[Task]) -> Stream:
    """Register the experiment. The caller holds its lock."""
    with stream_lock(session):
        copy_out_of_gold(session.store, session.experiment)
    return register(session, tasks)


def check_set_up(session: Session) -> None:
    """What would otherwise stop a batch only once it is paid for."""
    checks = session.experiment.checks
    for path in filter(None, [checks.candidate, checks.commit]):
        read_suite(path)
    session.model.check_roles(solver_tools=session.domain.stateful and session.seed.offers_tools)
