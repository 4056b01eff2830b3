"""Office tasks: rows that name a first state of the services."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from pydantic import NonNegativeInt, TypeAdapter, ValidationError

from tthe.domains.base import Domain
from tthe.domains.loading import chosen_records
from tthe.domains.tools.answer import Action, as_json
from tthe.domains.tools.office.services import TOOLS, Office, specification
from tthe.domains.tools.office.state import Change, State, changes
from tthe.domains.tools.services import replay
from tthe.errors import BadInput
from tthe.tasks.records import plain_task, read_records
from tthe.tasks.types import Record, Task
from tthe.util.text_files import read_text
from tthe.util.tools import problems
from tthe.util.values import Json, digest

T = TypeVar("T")

COLUMNS = {"state": ("state",), "tools": ("tools",), "faults": ("faults",)}
STATE_HASH = "state_hash"
"""A field, so that one prompt on two states is two tasks, and an edited state an edited task."""

_STATE = TypeAdapter(State)
_NAMES = TypeAdapter(list[str])
_FAULTS = TypeAdapter(dict[str, NonNegativeInt])


@dataclass(frozen=True)
class Setup:
    """What a solve starts from. It is not in the task, so a harness must use tools to see it."""

    state: State
    tools: list[str]
    faults: dict[str, int]

    def office(self) -> Office:
        return Office(self.state, self.tools, self.faults)


class OfficeSuite:
    def __init__(self, domain: Domain) -> None:
        self._domain = domain
        self._settings = domain.experiment.tasks
        self._files: dict[str, State] = {}
        self._setups: dict[str, Setup] = {}

    def records(self) -> Iterable[Record]:
        return read_records(self._settings, (), COLUMNS)

    def task(self, record: Record) -> Task:
        task = plain_task(record, self._settings.fields)
        setup = self._read(record)
        key = digest(setup.state.model_dump(mode="json"), setup.tools, setup.faults)[:16]
        self._setups[key] = setup
        fields = {
            **task.fields,
            "now": f"{setup.state.now:%A %Y-%m-%dT%H:%M}",
            "user": setup.state.user,
            "tools": [specification(name) for name in setup.tools],
            STATE_HASH: key,
        }
        return replace(task, fields=fields)

    def prepare(self, tasks: Sequence[Task]) -> None:
        """These services need nothing built."""

    def close(self) -> None:
        """Nor do they hold anything open."""

    def files(self) -> list[Path]:
        return [(self._settings.path.parent / name).resolve() for name in self._files]

    def fingerprint(self, task: Task) -> Json:
        return task.fields[STATE_HASH]

    def start(self, task: Task) -> AbstractContextManager[Office]:
        return nullcontext(self.setup(task).office())

    def final_state(self, task: Task, actions: Sequence[Action]) -> State:
        office = self.setup(task).office()
        replay(office, actions)
        return office.state

    def effects(self, task: Task, actions: Sequence[Action]) -> list[str]:
        first = self.setup(task).state
        return sorted(map(_effect, changes(first, self.final_state(task, actions))))

    def setup(self, task: Task) -> Setup:
        """A task that was read from the store, or in another process, has not been seen here."""
        if task.fields[STATE_HASH] not in self._setups:
            chosen_records(self._domain)
        if task.fields[STATE_HASH] not in self._setups:
            raise BadInput(f"The state of task {task.id} is no longer in {self._settings.path}.")
        return self._setups[task.fields[STATE_HASH]]

    def _read(self, record: Record) -> Setup:
        values, where = record.values, record.where
        tools = cell(_NAMES, values.get("tools") or list(TOOLS), f"{where}, `tools`")
        faults = cell(_FAULTS, values.get("faults") or {}, f"{where}, `faults`")
        for name in [*tools, *faults]:
            if name not in TOOLS:
                raise BadInput(f"{where}: no tool is named `{name}`. Use {', '.join(TOOLS)}.")
        return Setup(self._state(values.get("state"), where), list(dict.fromkeys(tools)), faults)

    def _state(self, state: Json, where: str) -> State:
        if not state:
            raise BadInput(f"{where} needs `state`: an object, or the name of a JSON file.")
        if not isinstance(state, str):
            return cell(_STATE, state, f"{where}, `state`")
        if state not in self._files:
            path = self._settings.path.parent / state
            self._files[state] = cell(_STATE, read_text(path), str(path))
        return self._files[state]


def cell(kind: TypeAdapter[T], value: Json, where: str) -> T:
    """A structured value, which a CSV file or a spreadsheet holds as JSON text."""
    try:
        return kind.validate_json(value) if isinstance(value, str) else kind.validate_python(value)
    except ValidationError as error:
        raise BadInput(f"{where}: {problems(error)}") from None


def _effect(change: Change) -> str:
    """A new item's id, and the order of a list of people, say nothing about what was done."""
    item = {k: sorted(v) if isinstance(v, list) else v for k, v in change.item.items()}
    name = item.pop("id")
    if change.kind == "added":
        return f"{change.service}: added {as_json({k: v for k, v in item.items() if v})}"
    if change.kind == "edited":
        return f"{change.service}: edited {name} {as_json({k: item[k] for k in change.fields})}"
    return f"{change.service}: removed {name}"
