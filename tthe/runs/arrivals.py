"""What the store keeps of a live stream."""

import json
from collections.abc import Iterator, Sequence

from tthe.domains import BUILT_IN, Domain
from tthe.experiment import Experiment
from tthe.runs.rows import Solve, TaskRow
from tthe.store.segments import read_segments, segments
from tthe.store.store import Store
from tthe.store.tables import R, Row, Table
from tthe.tasks.feedback import Feedback, row_feedback
from tthe.tasks.types import Record


class Arrival(TaskRow):
    file: str
    time: float
    drop: int = 0
    """How many other files of this name came before."""
    file_hash: str = ""
    modified_ns: int = 0


class ArrivedRecord(Row):
    """A row of an inbox file, or a part of one."""

    task_id: str
    where: str
    values: str
    """As JSON."""
    layout: str


ARRIVALS = Table("arrivals", Arrival, "experiments")
KEPT = Table("arrived_parts", ArrivedRecord, "experiments")
"""What evolution needs of the rows beside their tasks: feedback, and what a domain keeps."""
SERVED = Table("served_answers", Solve)
"""Per batch: the answers that went to the outbox."""
FEEDBACK = {"feedback", "correction", "logged_answer"}


def append(store: Store, name: str, table: Table[R], rows: Sequence[R]) -> None:
    if rows:
        segments(store, name, table).add(table.encode(rows))


def _rows(store: Store, name: str, table: Table[R]) -> list[R]:
    return [row for rows in read_segments(store, name, table) for row in rows]


def read_arrivals(store: Store, name: str) -> list[Arrival]:
    return _rows(store, name, ARRIVALS)


def records_in(store: Store, name: str, table: Table[ArrivedRecord]) -> Iterator[Record]:
    for row in _rows(store, name, table):
        yield Record(row.task_id, row.where, json.loads(row.values), row.layout)


def keeps_records(experiment: Experiment) -> bool:
    """Whether its domain may keep a part of a row out of the task, as the office does its state."""
    return experiment.domain == "tools" or experiment.domain not in BUILT_IN


def show_arrivals(store: Store, domain: Domain) -> None:
    """Lets the domain see the inbox's rows again, as it sees the task file's."""
    if keeps_records(domain.experiment):
        for record in records_in(store, domain.experiment.name, KEPT):
            domain.task(record)


def arrived_feedback(store: Store, experiment: Experiment) -> Iterator[tuple[str, Feedback]]:
    """By task id, oldest first."""
    for record in records_in(store, experiment.name, KEPT):
        if said := feedback_in(record, experiment):
            yield record.id, said


def feedback_in(record: Record, experiment: Experiment) -> Feedback | None:
    """A column that `tasks.fields` names is a part of the task."""
    names = FEEDBACK.difference(experiment.tasks.fields)
    return row_feedback({name: record.values.get(name) for name in names}, record.where)
