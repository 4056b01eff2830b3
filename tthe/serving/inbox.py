"""Taking tasks from the inbox folder.

A file is never moved or changed, since its writer may not be done. It is read again whenever it
changes, and a task's id says whether the task is new. `drops` gives ids to rows that have none.
"""

import time
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path

from tthe.errors import BadInput, CheckFailed, Stopped
from tthe.experiment import Experiment
from tthe.runs.arrivals import ARRIVALS, Arrival, append, feedback_in, read_arrivals
from tthe.runs.arrived_gold import store_records
from tthe.runs.folders import PROBLEMS, Sighting, sightings, write_whole
from tthe.runs.registration import read_stream, row_task, task_row
from tthe.runs.session import Session
from tthe.serving.drops import Drop, note_removals, with_ids
from tthe.store.store import Store
from tthe.tasks.formats import DELIMITED
from tthe.tasks.types import Record, Task
from tthe.util.values import sha256, well_formed

LARGEST_FILE = 64 * 2**20
PROBLEMS_SHOWN = 100


def unread_files(store: Store, experiment: Experiment) -> dict[str, Sighting]:
    """The settled files that have not been read as they are now, by the name of their receipt."""
    read = set(store.files.names(_receipts(experiment.name)))
    return {
        receipt: file
        for file in sightings(experiment.inbox)
        if file.quiet_seconds >= experiment.live.settle_seconds
        and (receipt := file.key + ("-open" * _may_be_cut(experiment, file))) not in read
    }


def take_files(session: Session) -> None:
    """The caller holds the stream's lock. A file that is cut short here is simply read again."""
    store, name = session.store, session.experiment.name
    note_removals(store, session.experiment)
    for receipt, file in unread_files(store, session.experiment).items():
        try:
            problems = _take(session, file, hold_last=receipt.endswith("-open"))
        except (Stopped, CheckFailed):
            raise
        except Exception as error:
            # Whatever a file does to its reader, the stream must go on.
            cause = str(error) if isinstance(error, BadInput) else f"{error!r}."
            problems = [f"{cause} No task was taken from the file this time."]
        _report(session, file.path, problems)
        store.files.write(f"{_receipts(name)}/{receipt}", b"")


def _receipts(name: str) -> str:
    return f"experiments/{name}/receipts"


def _may_be_cut(experiment: Experiment, file: Sighting) -> bool:
    """Half a row of a CSV file reads as a row. In the other formats it does not parse."""
    young = file.quiet_seconds < experiment.live.last_row_seconds
    if not (young and file.size and file.path.suffix.lower() in DELIMITED):
        return False
    try:
        with file.path.open("rb") as data:
            data.seek(file.size - 1)
            return data.read(1) not in (b"\n", b"\r")
    except OSError:
        return False  # Reading its rows will name the cause.


def _take(session: Session, file: Sighting, hold_last: bool) -> list[str]:
    """Record the file's new tasks, and return what is wrong with its other rows."""
    store, name = session.store, session.experiment.name
    records, file_hash = _read(session, file), sha256(file.path.read_bytes())
    modified_ns = file.path.stat().st_mtime_ns
    if list(sightings(file.path)) != [file]:
        return []
    known = {task.id: task for batch in read_stream(store, name) for task in batch}
    known |= {row.task_id: row_task(row) for row in read_arrivals(store, name)}
    drop = Drop(well_formed(file.path.name), file_hash, modified_ns)
    number, records = with_ids(session, drop, records[:-1] if hold_last else records)
    before, accepted, problems = len(known), [], []
    for record in records:
        try:
            task = _task(session, record, known)
        except BadInput as error:
            problems.append(str(error))
            continue
        known.setdefault(task.id, task)
        accepted.append(record)
    new = list(known.values())[before:]
    if new:
        # A task that the domain refuses beside the others would stop every later batch.
        session.domain.prepare(list(known.values()))
    store_records(store, session.experiment, accepted)
    arrived = {**vars(drop), "drop": number, "time": time.time()}
    append(store, name, ARRIVALS, [Arrival(**vars(task_row(task)), **arrived) for task in new])
    session.notify(f"{drop.file}: {len(new)} new tasks, {len(accepted) - len(new)} repeated.")
    return problems


def _read(session: Session, file: Sighting) -> list[Record]:
    if file.size > LARGEST_FILE:
        raise BadInput(f"A file in the inbox may have {LARGEST_FILE // 2**20} MB. Split it.")
    experiment, domain = session.experiment, session.domain
    tasks = experiment.tasks.further(file.path, sheet=experiment.tasks.sheet)
    reader = type(domain)(experiment.model_copy(update={"tasks": tasks}), domain.sandbox)
    with closing(reader):
        records = list(reader.records())
    if not records:
        raise BadInput(f"{file.path.name} holds no tasks.")
    return records


def _task(session: Session, record: Record, known: Mapping[str, Task]) -> Task:
    if not record.id:
        raise BadInput(f"{record.where} has no id.")
    task = session.domain.task(record)
    # Feedback that cannot be read is reported here, where it stops no batch.
    feedback_in(record, session.experiment)
    if known.get(task.id, task).hash != task.hash:
        raise BadInput(
            f"{record.where} has the id `{task.id}` of a different task. Give it a new id."
        )
    return task


def _report(session: Session, path: Path, problems: list[str]) -> None:
    report = path.with_name(path.name[:200] + PROBLEMS)
    lines = list(_lines(problems))
    try:
        if problems:
            session.notify(well_formed(f"{path.name}: {lines[0]} See {report.name}."))
            write_whole(report, "\n".join(lines) + "\n")
        else:
            report.unlink(missing_ok=True)
    except (BadInput, OSError) as error:
        session.notify(well_formed("\n".join([str(error), *lines])))


def _lines(problems: list[str]) -> Iterator[str]:
    yield from problems[:PROBLEMS_SHOWN]
    if len(problems) > PROBLEMS_SHOWN:
        yield f"And {len(problems) - PROBLEMS_SHOWN} more."
    yield "Correct the file and save it. The tasks already taken from it will not count twice."
