"""claw-eval's tasks, with its own mock services behind them."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from tthe.domains.tools.answer import Action, as_json
from tthe.domains.tools.claw.checkout import Checkout
from tthe.domains.tools.claw.container import PACKAGES, Connection, connect
from tthe.errors import BadInput
from tthe.experiment import Experiment
from tthe.sandboxes.base import Environment
from tthe.sandboxes.engine import Engine
from tthe.sandboxes.images import Image, guest_image
from tthe.tasks.types import Record, Task
from tthe.util.values import Json, digest

CONTAINERS = 32


class ClawSuite:
    def __init__(self, checkout: Checkout, experiment: Experiment) -> None:
        self.checkout = checkout
        self.definition = cache(checkout.definition)
        self._experiment = experiment
        self._lock = threading.Lock()
        self._slots = threading.Semaphore(CONTAINERS)
        self._engine: Engine | None = None
        self._image: Image | None = None

    def records(self) -> Iterator[Record]:
        """Without `tasks.ids`, the tasks that can run. With it, `task` says why one cannot."""
        for name in self.checkout.names():
            if self._experiment.tasks.ids or not self.definition(name).obstacle():
                yield Record(name, str(self.checkout.tasks / name), {}, "claw-eval")

    def task(self, record: Record) -> Task:
        definition = self.definition(record.id)
        if obstacle := definition.obstacle():
            raise BadInput(f"{record.where} needs {obstacle}, which the tools domain lacks.")
        fields: dict[str, Json] = {"tools": [tool.model_dump() for tool in definition.tools]}
        # Without today's date, an agent could not find "tomorrow" in a calendar that stands still.
        if now := self.checkout.calendar_now(record.id, definition):
            fields["today"] = f"{now:%A %Y-%m-%d}"
        # T003zh_calendar_scheduling and T004_calendar_scheduling are one task in two languages.
        return Task(record.id, definition.prompt.text, fields, record.id.partition("_")[2] or None)

    def prepare(self, tasks: Sequence[Task]) -> None:
        for task in tasks:
            self._files(task)
        self._docker()

    def close(self) -> None:
        if self._engine:
            self._engine.close()

    def files(self) -> list[Path]:
        return [self.checkout.root]

    def fingerprint(self, task: Task) -> Json:
        return digest(self._files(task), self.definition(task.id).model_dump())

    @contextmanager
    def start(self, task: Task) -> Iterator[Connection]:
        definition, files = self.definition(task.id), self._files(task)
        endpoints = {endpoint.tool_name: endpoint for endpoint in definition.tool_endpoints}
        services = [{"script": s.script, "port": s.port, "env": s.env} for s in definition.services]
        now = self.checkout.now(task.id, definition).timestamp()
        with self._slots, connect(*self._docker(), endpoints) as connection:
            connection.do("write", files=files)
            connection.do("start", now=now, services=services)
            yield connection

    def effects(self, task: Task, actions: Sequence[Action]) -> list[str]:
        done = (action for action in actions if action.ok and action.writes)
        return sorted(f"{a.tool} {as_json(dict(sorted(a.arguments.items())))}" for a in done)

    def _files(self, task: Task) -> dict[str, str]:
        """All that a solve's container holds: the mocks' code and their fixtures."""
        services = self.definition(task.id).services
        files = self.checkout.sources("mock_services/_base.py", *(s.script for s in services))
        for service in services:
            files.update(self.checkout.fixtures(task.id, service))
        return files

    def _docker(self) -> tuple[Engine, Image]:
        with self._lock:
            self._engine = self._engine or Engine()
            base = self._experiment.sandbox.image
            self._image = self._image or guest_image(self._engine, base, Environment(PACKAGES))
            return self._engine, self._image
