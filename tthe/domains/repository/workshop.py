"""Hands out fresh checkouts, a limited number at a time.

A container has no network, capabilities or host folder, and sees one commit of history. Commands
run as nobody. As root, one file may have 2 GB, and the total is unlimited.
"""

import os
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, TypeVar

from tthe.domains.repository.checkout import FOLDER, GIT_SECONDS, Checkout
from tthe.domains.repository.images import Recipe, Source, build_source, build_working
from tthe.domains.repository.options import RepositoryOptions
from tthe.errors import BadInput
from tthe.sandboxes.engine import NOBODY, Confinement, Engine
from tthe.sandboxes.workspace import open_workspace
from tthe.tasks.types import Task
from tthe.util.concurrency import SingleFlight

T = TypeVar("T")

ROOT = "0:0"
PROCESSES = 1024
VARIABLES = {"LANG": "C.UTF-8", "PAGER": "cat", "PYTHONHASHSEED": "0", "PYTHONUNBUFFERED": "1"}
_UNPACK = f"tar -xpf /opt/tthe/tree.tar -C {FOLDER} --no-same-owner"


class Workshop:
    def __init__(self, options: RepositoryOptions, withheld: list[Path]) -> None:
        self.options = options
        self._withheld = withheld
        self._made: dict[Hashable, Any] = {}
        self._making: SingleFlight[Any] = SingleFlight()
        # Solves mostly wait for the model. Tests keep a core busy, and have a time limit.
        self._solves = threading.Semaphore(options.workspaces)
        self._checks = threading.Semaphore(min(options.workspaces, os.cpu_count() or 1))

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        def first() -> Any:
            if key not in self._made:
                self._made[key] = make()
            return self._made[key]

        made: T = self._making.run(key, first)
        return made

    def engine(self) -> Engine:
        return self.once("engine", _open_engine)

    def close(self) -> None:
        if "engine" in self._made:
            self.engine().close()

    def source(self, task: Task) -> Source:
        engine, recipe = self.engine(), Recipe.of(task, self.options)
        return self.once(recipe, lambda: build_source(engine, recipe, self.options, self._withheld))

    def working_image(self, task: Task) -> str:
        source = self.source(task)
        return self.once(source, lambda: build_working(self.engine(), source))

    @contextmanager
    def checkout(self, task: Task, solving: bool = False) -> Iterator[Checkout]:
        """The code is unpacked into memory, so that nothing else has to be writable."""
        image, root, memory = self.working_image(task), self.options.root, self.options.memory_mb
        scratch = {FOLDER: memory // 2, "/tmp": memory // 4}
        confinement = Confinement(
            memory, PROCESSES, scratch, user=ROOT if root else NOBODY, read_only=not root
        )
        variables = VARIABLES if root else {**VARIABLES, "HOME": "/tmp"}
        with (
            self._solves if solving else self._checks,
            open_workspace(self.engine(), image, confinement, variables) as workspace,
        ):
            if not (done := workspace.exec(_UNPACK, GIT_SECONDS)).ok:
                raise BadInput(
                    f"Cannot unpack the code of {task.id}, which may take up to half of "
                    f"`options.memory_mb`: {done.text[:300]}"
                )
            yield Checkout(workspace)

    @contextmanager
    def original(self, task: Task) -> Iterator[Checkout]:
        """What SWE-bench's scripts expect: the image as it came, and root, to install into it."""
        image = self.source(task).image
        confinement = Confinement(self.options.memory_mb, PROCESSES, {}, user=ROOT, read_only=False)
        with self._checks, open_workspace(self.engine(), image, confinement) as workspace:
            yield Checkout(workspace)


def _open_engine() -> Engine:
    engine = Engine()
    if find_spec("swebench") is None:
        raise BadInput(
            "The repository domain needs the swebench package. Install tthe with that extra: "
            '`pip install ".[swebench]"` in its folder.'
        )
    return engine
