"""From arrivals to batches, and from batches to answers in the outbox."""

import json
import time
from functools import partial

from tthe.domains.evidence import FAILED
from tthe.errors import BadInput, BudgetSpent, TtheError
from tthe.evolution.observe import examine, run_harness
from tthe.experiment import Experiment
from tthe.harness.trace import OK
from tthe.runs.arrivals import SERVED, read_arrivals
from tthe.runs.folders import write_whole
from tthe.runs.history import head_of
from tthe.runs.registration import (
    Stream,
    in_batches,
    prepare_stream,
    read_stream,
    row_task,
    stream_lock,
    write_batches,
)
from tthe.runs.rows import Solve
from tthe.runs.session import Session
from tthe.serving.agent import INVALID
from tthe.serving.drops import note_removals
from tthe.serving.inbox import take_files, unread_files
from tthe.serving.probation import roll_back_if_worse
from tthe.store.store import Store, batch_key
from tthe.tasks.types import Task
from tthe.util.concurrency import gather
from tthe.util.values import sha256

SYSTEM = "served"


def make_folders(experiment: Experiment) -> None:
    inbox, tasks = experiment.inbox, experiment.tasks
    others = {"`live.outbox`": experiment.outbox, "`tasks.labels`": tasks.labels}
    others |= {"`tasks.path`": tasks.path, "the experiment's folder": experiment.folder}
    for what, path in others.items():
        if path and (path == inbox or (path.parent == inbox and not path.is_dir())):
            raise BadInput(f"The inbox {inbox} must hold only arriving tasks, not {what}.")
    for folder in (inbox, experiment.outbox):
        if folder.is_relative_to(tasks.path) or folder == tasks.labels:
            raise BadInput(f"{folder} would be read as tasks or labels. Name another under [live].")
        folder.mkdir(parents=True, exist_ok=True)


def ripe_batches(store: Store, experiment: Experiment, stream: Stream) -> Stream:
    """The full batches among the waiting tasks, and a short one once its first task has waited."""
    arrivals = read_arrivals(store, experiment.name)
    batched = {task.id for batch in stream for task in batch} if arrivals else set()
    waiting = [row for row in arrivals if row.task_id not in batched]
    size = experiment.search.batch_size
    short = len(waiting) % size
    if short and abs(time.time() - waiting[-short].time) < experiment.live.wait_seconds:
        del waiting[-short:]
    return in_batches(list(map(row_task, waiting)), size)


def unanswered_batches(store: Store, name: str, stream: Stream) -> list[int]:
    """Batches of the task file that `tthe run` has already committed are left alone."""
    delivered = set(store.files.names(_deliveries(name)))
    arrived = {row.task_id for row in read_arrivals(store, name)}
    committed = head_of(store, name).batches
    return [
        batch
        for batch in range(0 if arrived else committed, len(stream))
        if batch_key(batch) not in delivered
        and (batch >= committed or stream[batch][0].id in arrived)
    ]


def has_work(store: Store, experiment: Experiment, stream: Stream) -> bool:
    """Whether `answer_arrivals` would do anything. Only this looks often enough to see removals."""
    note_removals(store, experiment)
    return bool(
        unread_files(store, experiment)
        or ripe_batches(store, experiment, stream)
        or unanswered_batches(store, experiment.name, stream)
    )


def answer_arrivals(session: Session) -> None:
    """Needs no lock on the experiment, so answers never wait for an earlier batch to evolve."""
    store, name = session.store, session.experiment.name
    with stream_lock(session):
        take_files(session)
        stream = read_stream(store, name)
        ripe = ripe_batches(store, session.experiment, stream)
        write_batches(store, name, len(stream), ripe)
    stream = session.stream.get(lambda: stream + ripe)
    try:
        for batch in (batches := unanswered_batches(store, name, stream)):
            _answer(session, batch, stream[batch])
            # A delivered batch starts to evolve, and should do so from the harness that stays.
            if batch == batches[-1]:
                _check_winner(session, stream, batches[0])
            store.files.write(f"{_deliveries(name)}/{batch_key(batch)}", b"")
    except BudgetSpent:
        raise BudgetSpent(
            f"The inbox has used its {session.experiment.live.daily_tokens:,} tokens for today. "
            "Tasks wait until midnight UTC, or until you raise `live.daily_tokens`."
        ) from None


def _answer(session: Session, batch: int, tasks: list[Task]) -> None:
    """Recorded first, so that after a crash the same file is written with the same answers."""
    store, name, partition = session.store, session.experiment.name, session.partition(batch)
    if partition.find(SERVED) is None:
        prepare_stream(session)
        harness = head_of(store, name).in_service.harness
        partition.write(SERVED, gather(partial(_served, session, harness), tasks))
    rows = (
        {**solve.as_answer(SYSTEM, batch), "prompt": task.prompt}
        for task, solve in zip(tasks, partition.read(SERVED), strict=True)
    )
    text = "".join(json.dumps(row) + "\n" for row in rows)
    path = session.experiment.outbox / f"{name}-{batch_key(batch)}-{sha256(text)[:8]}.jsonl"
    write_whole(path, text)
    session.notify(f"batch {batch}: {len(tasks)} answers are in {path}.")


def _check_winner(session: Session, stream: Stream, first_new: int) -> None:
    try:
        roll_back_if_worse(session, stream, first_new)
    except TtheError as error:
        session.notify(f"The harness in service was not compared with the one before. {error}")


def _served(session: Session, harness: str, task: Task) -> Solve:
    solve = run_harness(session, harness, task)
    if solve.status == OK and examine(session, task, solve.answer).outcome.key == FAILED:
        return solve.model_copy(update={"status": INVALID})
    return solve


def _deliveries(name: str) -> str:
    return f"experiments/{name}/delivered"
