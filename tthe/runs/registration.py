"""An experiment's settings and stream of tasks as the store holds them.

Once a batch has traces, the settings that shape results and the tasks already given are fixed.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

from tthe.errors import BadInput
from tthe.experiment import Experiment
from tthe.experiment.models import FREE_MODEL_SETTINGS
from tthe.harness.stored import get_harness, put_harness
from tthe.runs.arrivals import SERVED, read_arrivals, show_arrivals
from tthe.runs.former_defaults import settings_files, stored_settings
from tthe.runs.inputs import send_inputs
from tthe.runs.rows import TaskRow
from tthe.runs.session import Session
from tthe.runs.tables import TRACES
from tthe.store.locks import open_coordination
from tthe.store.segments import read_segments, segments
from tthe.store.store import Store
from tthe.store.tables import Row, Table
from tthe.tasks.types import Task
from tthe.util.values import canonical, head_and_tail

Stream = list[list[Task]]

FREE_TO_CHANGE: dict[str, Any] = {
    "folder": True,
    "budget": True,
    "sandbox": True,
    "study": True,
    "live": True,
    "cluster": True,
    # It decides what goes into service, and has no say in evolution.
    "commit": True,
    "model": FREE_MODEL_SETTINGS,
    "source": True,
    # A person must be able to mend a suite that blocks, or to add a rule. Commits record rules.
    "checks": True,
    "rules": True,
    "agent": {"path"},
    # What matters about these is in the tasks' and the harness's hashes.
    "tasks": {"path", "ids", "columns", "fields", "sheet", "labels", "feedback"},
    "harness": True,
}


class Registration(Row):
    experiment: Experiment
    seed_harness: str
    settled_options: dict[str, Any] = {}

    def fixed_settings(self) -> dict[str, Any]:
        """By dotted key. Paths are relative to the experiment, so that its folder can move."""
        table = self.experiment.model_dump(mode="json", exclude=FREE_TO_CHANGE)
        folder = str(self.experiment.folder)
        return {"harness": self.seed_harness} | {
            key: value.replace(folder, ".", 1) if isinstance(value, str) else value
            for key, value in _flattened(table)
        }


class StreamRow(TaskRow):
    batch: int


STREAM = Table("stream", StreamRow, "experiments")


def _flattened(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def task_row(task: Task) -> TaskRow:
    fields = json.dumps(dict(task.fields))
    return TaskRow(
        task_id=task.id, task_hash=task.hash, prompt=task.prompt, fields=fields, group=task.group
    )


def row_task(row: TaskRow) -> Task:
    return Task(row.task_id, row.prompt, json.loads(row.fields), row.group)


def in_batches(tasks: Sequence[Task], size: int) -> Stream:
    return [list(tasks[start : start + size]) for start in range(0, len(tasks), size)]


def registered_names(store: Store) -> list[str]:
    return store.files.names("experiments")


def find_registration(store: Store, name: str) -> Registration | None:
    stored = stored_settings(store, name)
    return Registration.model_validate(stored) if stored else None


def read_registration(store: Store, name: str) -> Registration:
    registration = find_registration(store, name)
    if registration is None:
        raise BadInput(
            f"The store at {store.files.url} has no experiment `{name}`. Start it with `tthe run`."
        )
    return registration


def read_stream(store: Store, name: str) -> Stream:
    """Each segment gives the batches from its first one on."""
    stream = Stream()
    for rows in read_segments(store, name, STREAM):
        del stream[rows[0].batch :]
        for row in rows:
            if row.batch == len(stream):
                stream.append([])
            stream[row.batch].append(row_task(row))
    return stream


def write_batches(store: Store, name: str, first: int, batches: Stream) -> None:
    rows = [
        StreamRow(**vars(task_row(task)), batch=number)
        for number, batch in enumerate(batches, first)
        for task in batch
    ]
    if rows:
        segments(store, name, STREAM).add(STREAM.encode(rows))


def stream_of(session: Session) -> Stream:
    return session.stream.get(lambda: read_stream(session.store, session.experiment.name))


def register(session: Session, tasks: Sequence[Task]) -> Stream:
    """Record the settings and any appended tasks. The caller holds the experiment's lock."""
    store, name = session.store, session.experiment.name
    seed = put_harness(session.store, session.seed)
    settled = dict(session.domain.settled_options())
    wanted = Registration(experiment=session.experiment, seed_harness=seed, settled_options=settled)
    refuse_changed_settings(session, seed)
    with stream_lock(session):
        arrived = {row.task_id: row_task(row) for row in read_arrivals(store, name)}
        partition = session.partition(0)
        started = arrived or partition.file(TRACES) or partition.file(SERVED)
        kept = read_stream(store, name) if started else Stream()
        given = [task for batch in kept for task in batch if task.id not in arrived]
        own = [task for task in tasks if task.id not in arrived]
        _refuse(name, _changed_tasks(given, own, session.experiment.tasks.shuffle))
        clashes = [task.id for task in tasks if arrived.get(task.id, task).hash != task.hash]
        _refuse(name, [f"task {key} has the id of another from the inbox" for key in clashes])
        known = {task.id for task in given}
        added = in_batches(
            [task for task in own if task.id not in known], session.experiment.search.batch_size
        )
        write_batches(store, name, len(kept), added)
    if session.home.cluster:
        send_inputs(session)
    settings_files(store, name).add(wanted.model_dump_json(indent=1).encode())
    return session.stream.get(lambda: kept + added)


def stream_lock(session: Session) -> AbstractContextManager[None]:
    """The inbox adds batches while others evolve, so this is not the experiment's own lock."""
    return open_coordination(session.home).lock(f"stream of {session.experiment.name}")


def prepare_stream(session: Session) -> None:
    def prepare() -> None:
        show_arrivals(session.store, session.domain)
        session.prepare([task for tasks in stream_of(session) for task in tasks])

    session.stream_prepared.get(prepare)


def refuse_changed_settings(session: Session, seed_harness: str) -> None:
    name = session.experiment.name
    if session.partition(0).file(TRACES):
        wanted = Registration(experiment=session.experiment, seed_harness=seed_harness)
        _refuse(
            name, _changed_settings(session.store, read_registration(session.store, name), wanted)
        )


def _changed_settings(store: Store, old: Registration, new: Registration) -> list[str]:
    before, after = old.fixed_settings(), new.fixed_settings()
    return [
        f"the seed harness was edited ({_edited(store, old.seed_harness, new.seed_harness)})"
        if key == "harness"
        else f"`{key}` was {canonical(before.get(key))} and is now {canonical(after.get(key))}"
        for key in sorted(before | after)
        if before.get(key) != after.get(key)
    ]


def _edited(store: Store, old: str, new: str) -> str:
    """In an agent's folder, a stray file is easily overlooked."""
    before, after = (get_harness(store, key).files for key in (old, new))
    names = [name for name in sorted({*before, *after}) if before.get(name) != after.get(name)]
    return head_and_tail(", ".join(names), 300) or "its requirements"


def _changed_tasks(given: Sequence[Task], tasks: Sequence[Task], shuffled: bool) -> list[str]:
    old = {task.id: task for task in given}
    new = {task.id: task for task in tasks}
    changes = [
        f"task {key} was {'edited' if key in new else 'removed'}"
        for key, task in old.items()
        if key not in new or new[key].hash != task.hash
    ]
    if not changes and not shuffled and list(old) != [key for key in new if key in old]:
        return ["the tasks were reordered"]
    return changes


def _refuse(name: str, changes: list[str]) -> None:
    if changes:
        more = f" and {len(changes) - 5} more" * (len(changes) > 5)
        raise BadInput(
            f"Experiment `{name}` already has results, but {'; '.join(changes[:5])}{more}. "
            f"Undo that, or start a new experiment with `--set name={name}-2`: "
            "it reuses every reply that is already paid for."
        )
