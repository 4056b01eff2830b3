"""Everything that working on one experiment needs, opened once and closed together."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from tthe.domains import Domain, domain_class
from tthe.experiment import Experiment
from tthe.harness.files import Harness
from tthe.harness.host import Host
from tthe.harness.seed import seed_of
from tthe.home import Home
from tthe.models.gateway import Gateway, open_model
from tthe.runs.former_defaults import with_former_defaults, with_settled_options
from tthe.sandboxes.choose import open_sandbox
from tthe.store.locks import open_coordination
from tthe.store.store import Partition, Store
from tthe.tasks.types import Task
from tthe.util.concurrency import Once
from tthe.util.tools import Tool
from tthe.util.values import Json, digest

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
    host: Host
    notify: Notify
    closing: ExitStack
    registered: Experiment | None = None
    """On a worker, `experiment` names its own copies of the files, and this the originals."""
    stream: Once[list[list[Task]]] = field(default_factory=Once)
    stream_prepared: Once[None] = field(default_factory=Once)
    _prepared: Once[None] = field(default_factory=Once)
    _texts: Once[str] = field(default_factory=Once)

    def partition(self, batch: int) -> Partition:
        return self.store.partition(self.experiment.name, batch)

    @cached_property
    def seed(self) -> Harness:
        return seed_of(self.experiment, self.domain)

    def prepare(self, tasks: Sequence[Task]) -> None:
        """Have the domain check or build what the session's tasks need, the first time."""

        def prepare() -> None:
            self.domain.prepare(tasks)
            self.host.prepare(self.domain.sandbox)

        self._prepared.get(prepare)

    def world(self, task: Task) -> str:
        """A hash of all that a tool's result on `task` depends on."""
        settings = self.registered or self.experiment
        # Results that were recorded before there was a choice of matching rule stay valid.
        options = {k: v for k, v in settings.options.items() if (k, v) != ("match", "bird")}
        around = (settings.domain, options, settings.environment.model_dump())
        own_code = filter(None, [self.domain.sources.code])
        return self._texts.get(
            lambda: digest(task.hash, self.domain.fingerprint(task), around, *own_code),
            ("world", task.hash),
        )

    def own_tools(self, tasks: Sequence[Task]) -> str:
        """Tools with state may write to their own files, which would pass for an edit."""
        sources = self.domain.sources
        if self.domain.stateful or not sources.code:
            return ""
        # A domain with its own fingerprint may sit on live data, where only its code holds still.
        follows_files = type(self.domain).fingerprint is Domain.fingerprint
        return digest(sources.code, [sources.version(task) for task in tasks if follows_files])

    def guide(self, task: Task) -> str:
        """The domain may have to start a task's services to write it."""
        return self._texts.get(lambda: self.domain.guide(task), ("guide", task.hash))

    def recorded_call(
        self, task: Task, tool: Tool, arguments: dict[str, Json], given: Json = None
    ) -> Json:
        """A tool's output can vary, so the first is kept. `given` is what else it depends on."""
        key = digest(self.world(task), tool.name, arguments, given)
        return self.store.files.recall("tools", key, lambda: tool.call(arguments))


def exclusive(home: Home, experiment: str) -> AbstractContextManager[None]:
    """Refuses a second run of one experiment at the same time."""
    return open_coordination(home).exclusive(f"Experiment `{experiment}`")


@contextmanager
def open_session(
    experiment: Experiment,
    home: Home | None = None,
    notify: Notify = silent,
    registered: Experiment | None = None,
    data_from: Path | None = None,
) -> Iterator[Session]:
    home = home or Home.of(experiment)
    store = Store(home.store)
    experiment = with_former_defaults(store, experiment)
    with ExitStack() as closing:
        sandbox = open_sandbox(experiment.sandbox)
        closing.callback(sandbox.close)
        kind = domain_class(experiment.domain, experiment.folder)
        domain = kind(with_settled_options(store, experiment), sandbox)
        closing.callback(domain.close)
        model = closing.enter_context(open_model(experiment, home, store.files, notify=notify))
        host = closing.enter_context(Host(experiment, store.files, data_from))
        yield Session(experiment, home, store, domain, model, host, notify, closing, registered)
