"""Reading a checkout's tasks. Only what an agent may see, and what its services need, is kept."""

import json
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import yaml
from pydantic import BaseModel, Field, ValidationError

from tthe.errors import BadInput
from tthe.util.text_files import read_text
from tthe.util.tools import problems
from tthe.util.values import Json

OFFLINE_SERVICES = frozenset(
    {"calendar", "config", "contacts", "crm", "finance", "gmail", "helpdesk"}
    | {"inventory", "kb", "notes", "rss", "scheduler", "todo", "web"}
)
DEFAULT_NOW = datetime(2026, 3, 26, 9, tzinfo=UTC)
DAY = timedelta(days=1)
DEFAULT_OWNER = re.compile(r'"tasks" / "(\w+)" / "fixtures"')


class Prompt(BaseModel):
    text: str = Field(min_length=1)
    attachments: list[str] = []


class ToolSchema(BaseModel):
    name: str
    description: str
    input_schema: dict[str, Json] = {"type": "object"}


class Endpoint(BaseModel):
    tool_name: str
    url: str
    method: str = "POST"


class Service(BaseModel):
    name: str
    command: str = Field(pattern=r"^python3? mock_services/\w+/server\.py$")
    port: int
    reset_endpoint: str | None = None
    env: dict[str, str] = {}

    @property
    def script(self) -> str:
        return self.command.split()[1]

    @property
    def kind(self) -> str:
        return self.script.split("/")[1]


class SimulatedUser(BaseModel):
    enabled: bool = False


class Definition(BaseModel):
    """A `task.yaml`. Keys that are not named here, and so all gold, are dropped on reading."""

    prompt: Prompt
    tools: list[ToolSchema] = []
    tool_endpoints: list[Endpoint] = []
    services: list[Service] = []
    user_agent: SimulatedUser = SimulatedUser()
    env_snapshot_files: list[str] = Field([], exclude=True)
    env_snapshot_commands: list[str] = Field([], exclude=True)

    def obstacle(self) -> str | None:
        """Why this task cannot be run here."""
        if self.user_agent.enabled:
            return "a simulated user"
        if self.prompt.attachments:
            return "attachments"
        if self.env_snapshot_files or self.env_snapshot_commands or not self.services:
            return "a shell"
        others = sorted({service.kind for service in self.services} - OFFLINE_SERVICES)
        return f"the {others[0]} service" if others else None


@dataclass(frozen=True)
class Checkout:
    tasks: Path

    @classmethod
    def at(cls, path: Path) -> "Checkout | None":
        """`path` may be the checkout or its tasks folder."""
        return next((cls(p) for p in (path / "tasks", path) if any(p.glob("*/task.yaml"))), None)

    @property
    def root(self) -> Path:
        return self.tasks.parent

    def names(self) -> list[str]:
        return sorted(path.parent.name for path in self.tasks.glob("*/task.yaml"))

    def definition(self, name: str) -> Definition:
        path = self.tasks / name / "task.yaml"
        try:
            return Definition.model_validate(yaml.safe_load(read_text(path)))
        except yaml.YAMLError as error:
            raise BadInput(f"{path} is not valid YAML: {error}") from None
        except ValidationError as error:
            raise BadInput(f"{path}: {problems(error)}") from None

    def fixtures(self, name: str, service: Service) -> dict[str, str]:
        """The service's own data files, by path. Nothing else in a task's folder is read."""
        named = [value for value in service.env.values() if value.startswith("tasks/")]
        paths = [self.tasks / value.removeprefix("tasks/") for value in named]
        found = {}
        for path in paths or self._default_fixtures(name, service):
            parts = path.relative_to(self.tasks).parts
            if parts[1:2] != ("fixtures",) or ".." in parts:
                raise BadInput(f"Task {name} gives a service {path}, which is not a fixture.")
            found["/".join(["tasks", *parts])] = read_text(path)
        return found

    def _default_fixtures(self, name: str, service: Service) -> list[Path]:
        """A mock that is given no file reads one that its code names, often another task's."""
        script = self.root / service.script
        owners = DEFAULT_OWNER.findall(read_text(script)) if script.is_file() else []
        folder = self.tasks / (owners[0] if owners else name) / "fixtures" / service.kind
        return sorted(folder.glob("*.json"))

    def sources(self, *patterns: str) -> dict[str, str]:
        """The files that match, by path from the root. Each pattern must match."""
        found = {}
        for pattern in patterns:
            paths = sorted(self.root.glob(pattern))
            if not paths:
                raise BadInput(
                    f"{self.root} has no {pattern}. Set `tasks.path` to a whole checkout of "
                    "the repository claw-eval/claw-eval."
                )
            found.update({p.relative_to(self.root).as_posix(): read_text(p) for p in paths})
        return found

    def calendar_now(self, name: str, definition: Definition) -> datetime | None:
        """The mock moves the first event to tomorrow, so today is the day before its date."""
        starts = self._times(name, definition, "calendar", "start_time")
        return min(starts).replace(tzinfo=UTC) - DAY if starts else None

    def now(self, name: str, definition: Definition) -> datetime:
        """Likewise the mail mock moves the newest message to a day ago."""
        dates = self._times(name, definition, "gmail", "date")
        after_mail = max(dates).astimezone(UTC) + DAY if dates else DEFAULT_NOW
        return self.calendar_now(name, definition) or after_mail

    def _times(self, name: str, definition: Definition, kind: str, key: str) -> list[datetime]:
        services = [service for service in definition.services if service.kind == kind]
        texts = [text for service in services for text in self.fixtures(name, service).values()]
        try:
            times = [datetime.fromisoformat(row[key]) for text in texts for row in json.loads(text)]
        except (ValueError, KeyError, TypeError) as error:
            raise BadInput(f"The {kind} fixture of task {name} is malformed: {error!r}") from None
        return [time if time.tzinfo else time.replace(tzinfo=UTC) for time in times]
