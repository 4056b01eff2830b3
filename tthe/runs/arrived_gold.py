"""The inbox's rows as they came, gold included, so that their files may be deleted."""

import json
from collections.abc import Iterator, Sequence

from tthe.experiment import Experiment
from tthe.runs.arrivals import (
    FEEDBACK,
    KEPT,
    ArrivedRecord,
    append,
    keeps_records,
    records_in,
)
from tthe.store.segments import segments
from tthe.store.store import Store
from tthe.store.tables import Table
from tthe.tasks.types import Record
from tthe.util.values import well_formed

RECORDS = Table("arrivals", ArrivedRecord, "gold/experiments")
GOLD = {"gold", "rubric"}


def arrived_records(store: Store, name: str) -> Iterator[Record]:
    """Oldest first. A task has several where it came again with another label."""
    return records_in(store, name, RECORDS)


def store_records(store: Store, experiment: Experiment, records: Sequence[Record]) -> None:
    """The caller holds the stream's lock."""
    copy_out_of_gold(store, experiment)
    append(store, experiment.name, KEPT, _without_gold(experiment, records))
    append(store, experiment.name, RECORDS, [_row(r, set(r.values)) for r in records])


def copy_out_of_gold(store: Store, experiment: Experiment) -> None:
    """Once, for rows that were stored before there was a table of their label-free parts."""
    name = experiment.name
    if keeps_records(experiment) and not segments(store, name, KEPT).latest():
        append(store, name, KEPT, _without_gold(experiment, list(arrived_records(store, name))))


def _without_gold(experiment: Experiment, records: Sequence[Record]) -> list[ArrivedRecord]:
    if keeps_records(experiment):
        return [_row(record, record.values.keys() - GOLD) for record in records]
    return [_row(record, FEEDBACK) for record in records if FEEDBACK & record.values.keys()]


def _row(record: Record, names: set[str]) -> ArrivedRecord:
    values = json.dumps({name: value for name, value in record.values.items() if name in names})
    where = well_formed(record.where)
    return ArrivedRecord(task_id=record.id, where=where, values=values, layout=record.layout)
