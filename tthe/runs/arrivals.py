"""What the store keeps of a live stream."""

import json
from collections.abc import Iterator, Sequence

from tthe.runs.rows import Solve, TaskRow
from tthe.store.store import Store
from tthe.store.tables import R, Revisions, Row, Table
from tthe.tasks.types import Record


class Arrival(TaskRow):
    file: str
    time: float
    drop: int = 0
    """How many other files of this name came before."""
    file_hash: str = ""
    modified_ns: int = 0


class ArrivedRecord(Row):
    """A row of an inbox file as it came, gold included, so that the file may be deleted."""

    task_id: str
    where: str
    values: str
    """As JSON."""
    layout: str


ARRIVALS = Table("arrivals", Arrival, "experiments")
RECORDS = Table("arrivals", ArrivedRecord, "gold/experiments")
SERVED = Table("served_answers", Solve)
"""Per batch: the answers that went to the outbox."""


def segments(store: Store, name: str, table: Table[R]) -> Revisions:
    """These tables belong to no batch, and each file adds rows to those before."""
    return Revisions(store.files, f"{table.area}/{name}/{table.name}", ".parquet")


def append(store: Store, name: str, table: Table[R], rows: Sequence[R]) -> None:
    if rows:
        segments(store, name, table).add(table.encode(rows))


def _rows(store: Store, name: str, table: Table[R]) -> list[R]:
    files = segments(store, name, table)
    return [row for file in files.names() for row in table.decode(files.get(file))]


def read_arrivals(store: Store, name: str) -> list[Arrival]:
    return _rows(store, name, ARRIVALS)


def arrived_records(store: Store, name: str) -> Iterator[Record]:
    """Oldest first. A task has several where it came again with another label."""
    for row in _rows(store, name, RECORDS):
        yield Record(row.task_id, row.where, json.loads(row.values), row.layout)
