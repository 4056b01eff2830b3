"""A task file's rows as records, and a plain record as a task."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count, islice

from pydantic_core import to_jsonable_python

from tthe.errors import BadInput
from tthe.experiment.tasks import TaskSettings
from tthe.tasks.columns import CHATS, Naming, Spellings, matching
from tthe.tasks.formats import file_rows, task_files
from tthe.tasks.messages import LIKE_JSON, Unreadable, asked, decoded, replied
from tthe.tasks.spans import span_reader
from tthe.tasks.spreadsheets import Row, as_text, composed
from tthe.tasks.traces import Traces
from tthe.tasks.types import Layout, Record, Task
from tthe.util.values import Json, well_formed

MESSAGES = "prompt.messages"
"""Where a record keeps a conversation of several turns. No column has this name."""
NOT_ON_ARRIVAL = ("id", "group", "gold", "rubric", "feedback", "correction")
"""What further tasks may lack, though `tasks.columns` names a column for it."""
REPLIES = ("response", "output", "completion", "answer")


@dataclass(frozen=True)
class FileRecord(Record):
    """A record that knows where its values came from."""

    sources: Mapping[str, str] = field(default_factory=dict)
    """The file's column behind each name. Without an `id`, the id is the row's position."""
    note: str = ""
    """For traces: what the user should know of how they were read."""


def read_records(
    settings: TaskSettings, layouts: Sequence[Layout] = (), columns: Spellings | None = None
) -> Iterator[Record]:
    """Every row, unvalidated, with only the columns that something names."""
    naming = Naming(settings, layouts, columns or {})
    logs, traces = replace(naming, is_log=True), Traces(settings)
    positions, headings = count(), naming.headings()
    for path in task_files(settings.path):
        rest = file_rows(path, headings, settings.sheet)
        for first in islice(rest, 1):
            rows = chain([first], rest)
            if spans := span_reader(first.values):
                traces.add(rows, spans)
            else:
                yield from _records(rows, logs if _is_chat(first, logs) else naming, positions)
    # `Traces` has put the prompt under its own name.
    named = {name: column for name, column in settings.columns.items() if name != "prompt"}
    logs = replace(logs, settings=settings.model_copy(update={"columns": named}), layouts=())
    for record in _records(traces.rows(), logs, positions):
        yield replace(record, note=traces.note())


def plain_task(record: Record, fields: Sequence[str] = (), hidden: Sequence[str] = ()) -> Task:
    """Like `gold`, the columns behind the `hidden` names cannot be `fields`."""
    sources = record.sources if isinstance(record, FileRecord) else {}
    withheld = {sources[name] for name in hidden if name in sources}
    for name in fields:
        if name in hidden or sources.get(name) in withheld:
            raise BadInput(f"`tasks.fields` cannot pass `{name}` to the harness: it is gold.")
    if isinstance(record.values.get("prompt"), list):
        turns = _turns(record.values["prompt"], record.where)
        if not turns["prompt"]:
            raise BadInput(
                f"{record.where} has no prompt, but a list with no message of a user. "
                "If it lists the tasks, make that list the whole file."
            )
        record = replace(record, values={**record.values, **turns})
    prompt = text_value(record, "prompt")
    if not prompt:
        raise BadInput(f"{record.where} has no prompt.")
    shown = {name: record.values.get(name) for name in fields}
    if MESSAGES in record.values:
        shown["messages"] = record.values[MESSAGES]
    return Task(record.id, prompt, shown, text_value(record, "group") or None)


def text_value(record: Record, name: str) -> str:
    """One value as trimmed text, which is empty where the value is missing."""
    value = record.values.get(name)
    if isinstance(value, dict | list):
        raise BadInput(f"{record.where}: the {name} must be text, not a list or an object.")
    return well_formed(as_text(value)).strip()


def _records(rows: Iterable[Row], naming: Naming, positions: Iterator[int]) -> Iterator[FileRecord]:
    """The first row settles the layout. Later ones may add columns, as JSON's rows can."""
    columns: dict[str, None] = {}
    layout: Layout | None = None
    sources: dict[str, str] = {}
    for where, row in rows:
        values = _with_nested(row)
        if not columns or not values.keys() <= columns.keys():
            layout = layout if columns else naming.layout(list(values))
            columns.update(dict.fromkeys(values))
            sources = naming.sources(layout, list(columns), where)
            if layout is None and "prompt" not in sources:
                raise BadInput(
                    f"{where} has no column for the prompt among: {_listed(row)}. "
                    "Call one `prompt` or `question`, or name it in `tasks.columns.prompt`."
                )
        taken = {name: values[c] for name, c in sources.items() if c in values}
        position = next(positions)
        if naming.is_log and not (taken := _from_log(taken, values, where)):
            continue
        taken = {name: v if name == MESSAGES else _as_json(v) for name, v in taken.items()}
        if layout is None:
            taken = {n: composed(v) if isinstance(v, str) else v for n, v in taken.items()}
        task_id = well_formed(as_text(taken.get("id", None if "id" in sources else position)))
        yield FileRecord(task_id.strip(), where, taken, layout.name if layout else "plain", sources)
    for name in _required(naming.settings) if columns else ():
        if not matching([name], list(columns)):
            raise BadInput(
                f"{naming.settings.path} has no column `{name}`. It has: {_listed(columns)}."
            )


def _required(settings: TaskSettings) -> list[str]:
    optional = () if settings is settings.original else NOT_ON_ARRIVAL
    return [*(c for name, c in settings.columns.items() if name not in optional), *settings.fields]


def _is_chat(row: Row, naming: Naming) -> bool:
    values = _with_nested(row.values)
    if naming.layout(list(values)):
        return False
    column = naming.prompt_column(list(values))
    prompt: Json = values.get(column)
    if matching(CHATS, [column]):
        # A transcript in plain text is a prompt like any other.
        return not (
            isinstance(decoded(prompt), str) and prompt.strip() and not LIKE_JSON.match(prompt)
        )
    inner = prompt.get("messages") or prompt.get("contents") if isinstance(prompt, dict) else prompt
    return isinstance(inner, list) and bool(_turns(inner, row.where)["prompt"])


def _from_log(taken: dict[str, Json], values: dict[str, Json], where: str) -> dict[str, Json]:
    """Empty for a line in which no user speaks, which is no task."""
    logged = taken.get("prompt")
    if not (found := _turns(logged, where))["prompt"]:
        return {}
    if taken.keys() & {"feedback", "correction"}:
        replies = [values[name] for name in REPLIES if name in values]
        said = map(replied, [*replies, *[logged] * (not isinstance(logged, str))])
        found["logged_answer"] = next(filter(None, said), None)
    return {name: value for name, value in taken.items() if name != "messages"} | found


def _turns(logged: Json, where: str) -> dict[str, Json]:
    try:
        found = asked(logged)
    except Unreadable as error:
        raise BadInput(f"{where} has {error}.") from None
    prompt = found[-1]["content"] if found else ""
    return {"prompt": prompt, MESSAGES: found} if len(found) > 1 else {"prompt": prompt}


def _with_nested(row: dict[str, Json]) -> dict[str, Json]:
    """Adds `metadata.problem_id` beside `metadata`."""
    values = dict(row)
    for name, value in row.items():
        if isinstance(value, dict):
            values.update({f"{name}.{key}": inner for key, inner in value.items()})
    return values


def _as_json(value: Json) -> Json:
    """Parquet also holds dates, decimals and bytes, and data frames write a gap as NaN."""
    if isinstance(value, str | int):
        return value
    if value != value:
        return None
    return to_jsonable_python(value, bytes_mode="base64", inf_nan_mode="null", fallback=str)


def _listed(columns: Iterable[str]) -> str:
    return ", ".join(f"`{column[:40]}`" for column in list(columns)[:30]) or "(none)"
