"""Choosing an experiment's tasks and their order. Nothing here depends on gold."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from weakref import WeakKeyDictionary

from tthe.domains.base import Domain
from tthe.errors import BadInput
from tthe.tasks.feedback import Feedback, combined, read_feedback, row_feedback
from tthe.tasks.records import FileRecord
from tthe.tasks.spreadsheets import as_text, composed
from tthe.tasks.types import Record, Task
from tthe.util.text_files import read_text
from tthe.util.values import Json, digest

_column_feedback: WeakKeyDictionary[Domain, list[tuple[str, Feedback]]] = WeakKeyDictionary()


def load_tasks(domain: Domain) -> list[Task]:
    """The chosen tasks in stream order."""
    return _in_order(domain, {task.id: task for task, _ in _chosen(domain)})


def records_by_task(domain: Domain) -> dict[str, list[Record]]:
    """Each chosen task's rows, in stream order. Repeated rows may still differ in their gold."""
    tasks: dict[str, Task] = {}
    records: dict[str, list[Record]] = {}
    for task, record in _chosen(domain):
        tasks[task.id] = task
        records.setdefault(task.id, []).append(record)
    return {task.id: records[task.id] for task in _in_order(domain, tasks)}


def chosen_records(domain: Domain) -> list[Record]:
    """The first row of each chosen task, in stream order."""
    return [records[0] for records in records_by_task(domain).values()]


def feedback(domain: Domain) -> dict[str, Feedback]:
    """By task id: the task file's `feedback` and `correction`, then the rows of `tasks.feedback`.

    The task file is read once for a domain, and a file of feedback again whenever it changes.
    """
    if domain not in _column_feedback:
        _column_feedback[domain] = list(_feedback_beside_tasks(domain))
    place = domain.experiment.tasks.feedback
    return combined([*_column_feedback[domain], *(read_feedback(place) if place else ())])


def _feedback_beside_tasks(domain: Domain) -> Iterator[tuple[str, Feedback]]:
    # A column that `tasks.fields` names is part of the task, as in sorting customers' feedback.
    names = {"feedback", "correction", "logged_answer"} - {*domain.experiment.tasks.fields}
    for task, record in _chosen(domain):
        values = {name: record.values[name] for name in names & record.values.keys()}
        if values and (said := row_feedback(values, record.where)):
            yield task.id, said


def describe_columns(domain: Domain) -> str:
    """One line for the user: which columns were taken as the prompt, as gold and so on."""
    first = next(iter(domain.records()), None)
    if not isinstance(first, FileRecord):
        return "Tasks are read by the domain."
    if first.note:
        return first.note
    if first.layout != "plain":
        return f"Tasks are read in the {first.layout} layout."
    taken = ", ".join(f"`{column}` as {name}" for name, column in first.sources.items())
    return f"Columns: {taken}{'' if 'gold' in first.sources else '; none as gold'}."


def shuffled(tasks: Iterable[Task], seed: int) -> list[Task]:
    """A seeded order in which the tasks of one group stay side by side."""
    return sorted(tasks, key=lambda task: digest(seed, task.group or [task.id]))


def read_ids(path: Path) -> dict[str, str | None]:
    """A JSON list of ids, or one id on each line: each id in order, with its group.

    A list within the list is a group, which is named after its first id.
    """
    text = composed(read_text(path))
    try:
        listed = json.loads(text) if text.lstrip().startswith(("[", "{")) else text.splitlines()
    except ValueError as error:
        raise BadInput(f"{path} is not valid JSON: {error}") from None
    ids: dict[str, str | None] = {}
    for entry in listed if isinstance(listed, list) else [listed]:
        members = _as_ids(entry if isinstance(entry, list) else [entry], path)
        for task_id in members:
            ids.setdefault(task_id, members[0] if isinstance(entry, list) else None)
    if not ids:
        raise BadInput(f"{path} lists no task ids.")
    return ids


def _as_ids(items: list[Json], path: Path) -> list[str]:
    if any(isinstance(item, dict | list) for item in items):
        raise BadInput(f'{path} must be a list of task ids, such as ["7", "12"].')
    return list(filter(None, (as_text(item).strip() for item in items)))


def _chosen(domain: Domain) -> Iterator[tuple[Task, Record]]:
    """Each chosen row with its task. A repeated row comes with the task that it repeats."""
    ids = domain.experiment.tasks.ids
    wanted = read_ids(ids) if ids else None
    seen: dict[str, tuple[Task, str]] = {}
    by_content: dict[str, Task] = {}
    for record in domain.records():
        if wanted is not None and record.id not in wanted:
            continue
        if not record.id:
            raise BadInput(f"{record.where} has no id.")
        if wanted and (group := wanted[record.id]):
            record = replace(record, values={**record.values, "group": group})
        task = domain.task(record)
        if wanted is None and isinstance(record, FileRecord) and "id" not in record.sources:
            task = by_content.setdefault(repr((task.prompt, task.fields, task.group)), task)
        first, where = seen.setdefault(task.id, (task, record.where))
        if first != task:
            raise BadInput(f"{record.where} has the id `{task.id}` of a different task, {where}.")
        yield task, record


def _in_order(domain: Domain, tasks: dict[str, Task]) -> list[Task]:
    settings = domain.experiment.tasks
    order = list(read_ids(settings.ids) if settings.ids else tasks)
    if missing := [task_id for task_id in order if task_id not in tasks]:
        raise BadInput(
            f"{len(missing)} of the ids in {settings.ids} are not in {settings.path}: "
            f"{', '.join(missing[:10])}{', ...' * (len(missing) > 10)}"
        )
    if not order:
        raise BadInput(f"{settings.path} holds no tasks.")
    ordered = [tasks[task_id] for task_id in order]
    return shuffled(ordered, domain.experiment.seed) if settings.shuffle else ordered
