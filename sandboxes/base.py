"""What every back end offers: fresh, confined guests that talk to the host in JSON."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from tthe.util.values import Json

MESSAGE_BYTES = 32 * 2**20

Ending = Literal[
    "timeout", "out_of_memory", "out_of_disk", "output_limit", "forbidden", "protocol", "exited"
]


class GuestEnded(Exception):
    """The guest's own behaviour ended it. A failure of the back end is an `Outage` instead."""

    def __init__(self, status: Ending, detail: str = "") -> None:
        super().__init__(f"{status}: {detail}" if detail else status)
        self.status, self.detail = status, detail


@dataclass(frozen=True)
class Environment:
    """Packages for tasks' code, built and cached apart from the product's own."""

    packages: tuple[str, ...]
    python: str | None = None
    origin: str = field(default="[environment]", compare=False)
    """The table of the experiment file that decides these, for messages."""


@dataclass(frozen=True)
class Program:
    """What a guest runs. Equal programs share a warm parent, from which each guest is forked.

    `module` is a file of ours that imports nothing from tthe but its `parts`. Its top level runs
    once, in the parent, and so do the `preload` imports. Its `main(channel)` runs in each guest,
    after confinement and in an empty scratch folder. `channel.send(value)` is thread-safe, and
    `channel.receive()` blocks. Model-written code arrives only over the channel.
    """

    module: Path
    environment: Environment | None = None
    """None: the standard library alone."""
    preload: tuple[str, ...] = ()
    readable: tuple[Path, ...] = ()
    """Host files or folders that the guest may read, under the same paths."""
    variables: tuple[tuple[str, str], ...] = ()
    """Its whole environment, besides a fixed hash seed and the scratch folder's place."""
    parts: tuple[str, ...] = ()
    """The names of our modules that `module` imports, each after those that it imports itself."""
    warm_up: str | None = None
    """JSON, with which the parent calls the module's `warm_up`."""


@dataclass(frozen=True)
class Quota:
    memory_mb: int = 1024
    """On top of what the warm parent holds."""
    cpu_seconds: float | None = None
    disk_mb: int = 64
    output_bytes: int = 2**20


class Guest(Protocol):
    def send(self, message: Json) -> None:
        """Thread-safe, and never blocks on a guest that does not read or is gone."""

    def receive(self, seconds: float) -> Json:
        """The next message. Raises `GuestEnded`, or `TimeoutError` with the guest still alive."""

    def output(self) -> str:
        """What the guest has printed so far, on stdout and stderr."""


class Sandbox(Protocol):
    """Thread-safe. Nothing is started before the first guest is asked for."""

    @property
    def kind(self) -> Literal["process", "docker"]: ...

    def start(self, program: Program, quota: Quota) -> AbstractContextManager[Guest]:
        """A fresh guest. Leaving the context ends it, with all that it started and wrote."""

    def release(self, program: Program) -> None:
        """Ends the warm parent of a program that has no guest. A later `start` makes a new one."""

    def close(self) -> None: ...
