"""Reading `tasks.labels`: labels that arrive apart from their tasks."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from pydantic_core import to_jsonable_python

from tthe.errors import BadInput
from tthe.runs.folders import sightings
from tthe.runs.session import Session
from tthe.tasks.columns import Naming, matching
from tthe.tasks.formats import file_rows
from tthe.tasks.records import text_value
from tthe.tasks.spreadsheets import as_text, composed
from tthe.tasks.types import Record

NAMING_A_TASK = ("id", "prompt", "group")


def late_labels(session: Session, tasks: Sequence[Record]) -> dict[str, list[Record]]:
    """Each task's rows in the last file, by name, that labels it."""
    place, found = session.experiment.tasks.labels, dict[str, list[Record]]()
    if place is None:
        return found
    if not place.exists():
        session.notify(f"There are no labels at {place} yet.")
    by_prompt: dict[str, list[Record]] = {}
    for task in tasks:
        by_prompt.setdefault(text_value(task, "prompt"), []).append(task)
    for file in sightings(place):
        given: dict[str, list[Record]] = {}
        for record in _records(session, file.path, by_prompt):
            given.setdefault(record.id, []).append(record)
        if again := given.keys() & found.keys():
            session.notify(f"{file.path.name} overrules earlier files on {len(again)} labels.")
        found |= given
    return found


def _records(
    session: Session, path: Path, by_prompt: Mapping[str, Sequence[Record]]
) -> Iterator[Record]:
    settings = session.experiment.tasks

    @cache
    def sources(columns: tuple[str, ...]) -> dict[str, str]:
        # The task file's column names hold where this file has them too.
        named = {name: c for name, c in settings.columns.items() if matching([c], columns)}
        naming = Naming(settings.model_copy(update={"columns": named}), (), session.domain.columns)
        found = naming.sources(None, columns, str(path))
        if "id" in found and "gold" not in found:
            # With no question beside it, a `query` would pass for one.
            found = naming.sources(None, list(dict.fromkeys([*columns, "prompt"])), str(path))
        return found

    headings = Naming(settings, (), session.domain.columns).headings()
    rows = list(file_rows(path, headings))
    taken = sources(tuple(dict.fromkeys(column for row in rows for column in row.values)))
    if rows and not ("gold" in taken and taken.keys() & {"id", "prompt"}):
        raise BadInput(
            f"{path} needs a column `id` or `question`, and one for the label, such as `gold`."
        )
    for where, row in rows:
        values = {name: row[c] for name, c in taken.items() if as_text(row.get(c)).strip()}
        if "gold" not in values:
            continue
        named = Record("", where, values)
        task_id, prompt = (composed(text_value(named, name)) for name in ("id", "prompt"))
        if not task_id and not prompt:
            raise BadInput(f"{where} does not say which task it labels.")
        label = {name: value for name, value in values.items() if name not in NAMING_A_TASK}
        for key in [task_id] if task_id else _likest(named, by_prompt.get(prompt, ())) or [prompt]:
            yield Record(key, where, to_jsonable_python(label, bytes_mode="base64"))


def _likest(row: Record, tasks: Sequence[Record]) -> list[str]:
    """Of the tasks with the row's question, those that its other columns, such as `db_id`, fit."""

    def likeness(task: Record) -> int:
        return sum(
            as_text(task.values.get(name)).casefold() == as_text(value).casefold()
            for name, value in row.values.items()
            if name != "gold"
        )

    most = max(map(likeness, tasks), default=0)
    return [task.id for task in tasks if likeness(task) == most]
