"""Ids for arriving rows that have none: each arrival counts, and a row that is read again does not.

A drop is one file from its arrival on, while it grows or is corrected. A file of the same name is
a new drop if the old one was removed, if it lacks rows of the old one, or if it is a fresh copy.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tthe.errors import BadInput
from tthe.experiment import Experiment
from tthe.runs.arrivals import Arrival, read_arrivals
from tthe.runs.folders import sightings
from tthe.runs.session import Session
from tthe.store.store import Store
from tthe.tasks.records import FileRecord
from tthe.tasks.types import Record
from tthe.util.values import digest, well_formed


@dataclass(frozen=True)
class Drop:
    file: str
    file_hash: str
    modified_ns: int


def note_removals(store: Store, experiment: Experiment) -> None:
    present = {well_formed(file.path.name) for file in sightings(experiment.inbox)}
    latest = {row.file: row.drop for row in read_arrivals(store, experiment.name)}
    gone = {digest(file, drop) for file, drop in latest.items() if file not in present}
    for mark in gone.difference(store.files.names(_removals(experiment.name))):
        store.files.write(f"{_removals(experiment.name)}/{mark}", b"")


def with_ids(session: Session, drop: Drop, records: Sequence[Record]) -> tuple[int, list[Record]]:
    """The drop's number, and its rows. An id is a hash of the task, then `-2`, `-3` for repeats."""
    arrivals = read_arrivals(session.store, session.experiment.name)
    stems = [_stem(session, record) for record in records]
    number, earlier = _continued(session, drop, arrivals, stems)
    taken = Counter(map(_stem_of, arrivals))
    own = defaultdict[str, list[str]](list)
    for row in reversed(earlier):
        own[_stem_of(row)].append(row.task_id)

    def named(record: Record, stem: str | None) -> Record:
        if stem is None:
            return record
        if own[stem]:
            return replace(record, id=own[stem].pop())
        taken[stem] += 1
        return replace(record, id=stem + f"-{taken[stem]}" * (taken[stem] > 1))

    return number, list(map(named, records, stems))


def _continued(
    session: Session, drop: Drop, arrivals: Sequence[Arrival], stems: Sequence[str | None]
) -> tuple[int, list[Arrival]]:
    namesakes = [row for row in arrivals if row.file == drop.file]
    if not namesakes:
        return 0, []
    last = namesakes[-1]
    earlier = [row for row in namesakes if row.drop == last.drop]
    mark = f"{_removals(session.experiment.name)}/{digest(last.file, last.drop)}"
    copied = last.file_hash == drop.file_hash and last.modified_ns != drop.modified_ns
    lacking = Counter[str | None](map(_stem_of, earlier)) - Counter(stems)
    is_new = copied or lacking or session.store.files.has(mark)
    return (last.drop + 1, []) if is_new else (last.drop, earlier)


def _stem(session: Session, record: Record) -> str | None:
    """None for a row that has an id, or is no task. A position would be no id in the next file."""
    if not isinstance(record, FileRecord) or "id" in record.sources:
        return None
    try:
        return digest(session.domain.task(replace(record, id="nameless")).hash)[:12]
    except BadInput:
        return None


def _stem_of(row: Arrival) -> str:
    return row.task_id.partition("-")[0]


def _removals(name: str) -> str:
    return f"experiments/{name}/removed"
