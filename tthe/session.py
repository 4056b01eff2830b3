"""Everything that working on one experiment needs, opened once and closed together."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from tthe.concurrency import SingleFlight
from tthe.domains import Domain, domain_class
from tthe.experiment import Experiment
from tthe.home import Home
from tthe.models.gateway import Gateway, open_model
from tthe.sandboxes.choose import open_sandbox
from tthe.store.store import Partition, Store
from tthe.tasks.types import Task
from tthe.text_files import read_text
from tthe.tools import Tool
from tthe.values import Json, digest

T = TypeVar("T")
Notify = Callable[[str], None]


def silent(_: str) -> None:
    pass


@dataclass(eq=False)
class Session:
    experiment: Experiment
    home: Home
    store: Store
    domain: Domain
    model: Gateway
    notify: Notify
    closing: ExitStack
    _made: dict[Any, Any] = field(default_factory=dict)
    _making: SingleFlight[Any] = field(default_factory=SingleFlight)

    def partition(self, batch: int) -> Partition:
        return self.store.partition(self.experiment.name, batch)

    def seed_source(self) -> str:
        path = self.experiment.harness
        return read_text(path) if path else self.domain.seed_harness

    def once(self, key: Any, make: Callable[[], T]) -> T:
        """What `make` gave the first time that this session was asked for `key`."""

        def first() -> Any:
            if key not in self._made:
                self._made[key] = make()
            return self._made[key]

        made: T = self._making.run(key, first)
        return made

    def world(self, task: Task) -> str:
        """A hash of all that a tool's result on `task` depends on."""
        settings = self.experiment
        around = (settings.domain, settings.options, settings.environment.model_dump())
        return self.once(
            ("world", task.hash), lambda: digest(task.hash, self.domain.fingerprint(task), around)
        )

    def recorded_call(
        self, task: Task, tool: Tool, arguments: dict[str, Json], given: Json = None
    ) -> Json:
        """A tool's output can vary, so the first is kept. `given` is what else it depends on."""
        key = digest(self.world(task), tool.name, arguments, given)
        return self.store.files.recall("tools", key, lambda: tool.call(named=arguments))


@contextmanager
def open_session(
    experiment: Experiment, home: Home | None = None, notify: Notify = silent
) -> Iterator[Session]:
    home = home or Home.from_environment()
    store = Store(home.store)
    with ExitStack() as closing:
        sandbox = open_sandbox(experiment.sandbox)
        closing.callback(sandbox.close)
        domain = domain_class(experiment.domain, experiment.folder)(experiment, sandbox)
        closing.callback(domain.close)
        model = open_model(experiment, home, store.files, notify=notify)
        # Replies that are on their way are paid for. Only Ctrl-C does not wait for them.
        closing.push(lambda kind, *_: model.close(wait=kind is not KeyboardInterrupt))
        yield Session(experiment, home, store, domain, model, notify, closing)
