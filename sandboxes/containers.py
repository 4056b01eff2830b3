"""The Docker back end. A container holds a warm parent and one guest at a time, and is reused.

Guests that ran side by side in one container could only be kept apart by Landlock, which is
just what the machines that need this back end lack.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from tthe.errors import Outage
from tthe.sandboxes.base import Environment, Guest, Program, Quota
from tthe.sandboxes.engine import NOBODY, STDOUT, Confinement, Engine
from tthe.sandboxes.environments import blamed_on
from tthe.sandboxes.images import Image, guest_image
from tthe.sandboxes.inside.usage import THREADS
from tthe.sandboxes.link import (
    PYTHON_ARGUMENTS,
    Layout,
    WardenLink,
    check_readable,
    python_variables,
)
from tthe.util.concurrency import WIDTH, SingleFlight, gather

_ROOT = "/sandbox"
_WARMING_AT_ONCE = 4

# Room for the warm parent, so that a guest meets its own limit before the container's.
_BARE_PARENT_MB, _PARENT_WITH_PACKAGES_MB = 128, 2048

Shape = tuple[Program, int, int]
"""What a container is made for: a program, and its guests' memory and disk."""


@dataclass(frozen=True)
class _GuestConfinement(Confinement):
    """Leaves no place but the scratch folder where one guest could write for the next."""

    podman: bool = False

    def host_config(self) -> dict[str, Any]:
        config = super().host_config()
        # Podman refuses `uid=`, and has `U` for the container's user.
        owner = "U" if self.podman else f"uid={self.user.partition(':')[0]}"
        config["tmpfs"] = {
            _ROOT: f"size={self.scratch[_ROOT]}m,mode=700,{owner},exec,nosuid,nodev",
            "/dev/mqueue": "ro",
        }
        return config | {"ipc_mode": "none"}


def _user(engine: Engine) -> str:
    """Never the host's root. Otherwise the host's user, who can read the `readable` files."""
    if engine.rootless:
        return "0:0"  # Such an engine maps this to the user who runs it.
    return f"{os.getuid()}:{os.getgid()}" if os.getuid() else NOBODY


def _confinement(engine: Engine, program: Program, quota: Quota, image: Image) -> Confinement:
    scratch_mb = 2 * quota.disk_mb + 16
    parent_mb = _PARENT_WITH_PACKAGES_MB if image.packages else _BARE_PARENT_MB
    return _GuestConfinement(
        memory_mb=quota.memory_mb + scratch_mb + parent_mb,
        processes=2 * THREADS,
        scratch={_ROOT: scratch_mb},
        readable=tuple(path.absolute() for path in program.readable),
        user=_user(engine),
        podman=engine.podman,
        file_mb=scratch_mb,
    )


class _WardenContainer:
    def __init__(self, engine: Engine, image: Image, program: Program, quota: Quota) -> None:
        self._stack = ExitStack()
        command = ["python3", *PYTHON_ARGUMENTS]
        confinement = _confinement(engine, program, quota, image)
        running = engine.run(image.id, command, confinement, python_variables(program))
        self._streams = self._stack.enter_context(running).streams
        self._output = (data for kind, data in self._streams.frames() if kind == STDOUT and data)

    def read(self) -> bytes:
        return next(self._output, b"")

    def write(self, data: bytes) -> None:
        self._streams.write(data)

    def close(self) -> None:
        self._stack.close()


class DockerSandbox:
    kind: Literal["docker"] = "docker"

    def __init__(self, image: str | None, landlock: bool = True) -> None:
        """`landlock` adds it to the container's own walls, where the kernel has it."""
        self._engine = Engine()
        self._landlock = landlock
        self._image = cache(lambda environment: guest_image(self._engine, image, environment))
        self._building: SingleFlight[Image] = SingleFlight()
        self._changed = threading.Condition()
        self._links: set[WardenLink] = set()
        self._idle: dict[WardenLink, Shape] = {}
        self._warming = 0
        self._closed = False

    @contextmanager
    def start(self, program: Program, quota: Quota) -> Iterator[Guest]:
        shape = program, quota.memory_mb, quota.disk_mb
        image = self._built(program.environment)
        link = self._idle_link_or_turn(shape) or self._warm_up(image, program, quota)
        try:
            with link.start(quota) as guest:
                yield guest
        finally:
            self._release(link, shape)

    def release(self, program: Program) -> None:
        with self._changed:
            links = [link for link, shape in self._idle.items() if shape[0] == program]
            for link in links:
                del self._idle[link]
                self._links.discard(link)
        gather(WardenLink.close, links, width=8)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
            links, self._links = self._links, set()
        gather(WardenLink.close, links, width=8)
        self._engine.close()

    def _built(self, environment: Environment | None) -> Image:
        with blamed_on(environment):
            return self._building.run(environment, lambda: self._image(environment))

    def _idle_link_or_turn(self, shape: Shape) -> WardenLink | None:
        """None is a turn to start a container. In a burst, most callers get a used one sooner."""
        with self._changed:
            while not self._closed:
                for link, its_shape in reversed(self._idle.items()):
                    if its_shape == shape and link.alive:
                        del self._idle[link]
                        return link
                if self._warming < _WARMING_AT_ONCE:
                    self._warming += 1
                    return None
                self._changed.wait()
        raise Outage("The sandbox was closed.")

    def _warm_up(self, image: Image, program: Program, quota: Quota) -> WardenLink:
        try:
            check_readable(program)
            layout = Layout(_ROOT, image.packages, "if present" if self._landlock else "off")
            link = WardenLink(
                _WardenContainer(self._engine, image, program, quota), program, layout
            )
        finally:
            with self._changed:
                self._warming -= 1
                self._changed.notify_all()
        with self._changed:
            if not self._closed:
                self._links.add(link)
                return link
        link.close()
        raise Outage("The sandbox was closed.")

    def _release(self, link: WardenLink, shape: Shape) -> None:
        with self._changed:
            self._idle[link] = shape
            self._changed.notify_all()
            if link.alive and len(self._idle) <= WIDTH:
                return
            surplus = next(iter(self._idle)) if link.alive else link
            del self._idle[surplus]
            self._links.discard(surplus)
        surplus.close()
