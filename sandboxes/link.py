"""The host's end of the stream to one warden, on either back end."""

import itertools
import json
import queue
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from importlib import resources
from pathlib import Path
from typing import Literal, Protocol

from tthe.errors import BadInput, Outage
from tthe.sandboxes.base import Program, Quota
from tthe.sandboxes.inside import frames
from tthe.sandboxes.remote import RemoteGuest
from tthe.sandboxes.seccomp import MACHINES, guest_filter
from tthe.util.concurrency import spawn
from tthe.util.values import Json

_INSIDE = Path(frames.__file__).parent
_IMPORT_ORDER = ("frames", "confinement", "usage", "guest", "parent", "warden")
_WARM_UP_SECONDS = 600

PYTHON_ARGUMENTS = ["-S", "-B", "-X", "utf8", "-c", (_INSIDE / "boot.py").read_text()]


class Stream(Protocol):
    """A warden's standard input and output. Both raise `OSError` when it is gone."""

    def read(self) -> bytes: ...

    def write(self, data: bytes) -> None: ...

    def close(self) -> None:
        """Ends the warden, and waits until nothing is left of it."""


@dataclass(frozen=True)
class Layout:
    """Paths as the warden sees them."""

    root: str
    """Made by the warden, to hold the scratch folders."""
    packages: str | None
    landlock: Literal["required", "if present", "off"]


def python_variables(program: Program) -> dict[str, str]:
    return {**dict(program.variables), "PYTHONHASHSEED": "0"}


def check_readable(program: Program) -> None:
    for path in program.readable:
        if not path.exists():
            raise BadInput(f"{path} does not exist.")


def _source(module: str) -> tuple[str, str]:
    package, _, name = module.rpartition(".")
    return module, resources.files(package).joinpath(f"{name}.py").read_text(encoding="utf-8")


def _plan(program: Program, layout: Layout) -> Json:
    return {
        **asdict(layout),
        "modules": [_source(f"tthe.sandboxes.inside.{name}") for name in _IMPORT_ORDER],
        "parts": [_source(name) for name in program.parts],
        "warm_up": program.warm_up,
        "filters": {machine: guest_filter(machine).hex() for machine in MACHINES},
        "module": str(program.module.absolute()),
        "source": program.module.read_text(encoding="utf-8"),
        "preload": program.preload,
        "readable": [str(path.absolute()) for path in program.readable],
        "variables": dict(program.variables),
    }


class WardenLink:
    """Owns `stream`. Once made, its warm parent is ready to fork."""

    def __init__(self, stream: Stream, program: Program, layout: Layout) -> None:
        self._stream, self._layout = stream, layout
        self._lock = threading.Lock()
        self._numbers = itertools.count(1)
        self._guests: dict[int, RemoteGuest] = {}
        self._failure: str | None = None
        self._warm: Future[Json] = Future()
        # One thread writes, so that no caller blocks and Ctrl-C cannot cut a frame in two.
        self._outbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        spawn(self._write)
        spawn(self._read)
        try:
            self._outbox.put(json.dumps(_plan(program, layout)).encode() + b"\n")
            self._await_parent()
        except BaseException:
            self.close()
            raise

    @property
    def alive(self) -> bool:
        return self._failure is None

    @contextmanager
    def start(self, quota: Quota) -> Iterator[RemoteGuest]:
        with self._lock:
            if self._failure:
                raise Outage(self._failure)
            number = next(self._numbers)
            aliases = {f"{self._layout.root}/{number:010}": "/scratch"}
            if self._layout.packages:
                aliases[self._layout.packages] = "/environment"
            guest = self._guests[number] = RemoteGuest(number, self._outbox.put, aliases)
        try:
            guest.begin(quota)
            yield guest
        finally:
            if not guest.stop():
                self._fail("it no longer answers")
            with self._lock:
                del self._guests[number]

    def close(self) -> None:
        self._fail("it was closed")
        self._stream.close()

    def _await_parent(self) -> None:
        try:
            news = self._warm.result(_WARM_UP_SECONDS)
        except TimeoutError:
            raise Outage(f"The sandbox did not start within {_WARM_UP_SECONDS} s.") from None
        if "advice" in news:
            raise BadInput(f"The sandbox did not start: {news['failure']}. {news['advice']}")
        if "failure" in news:
            raise Outage(f"The sandbox did not start: {news['failure']}.")

    def _write(self) -> None:
        with suppress(OSError):  # The reader sees the same failure, and reports it.
            while data := self._outbox.get():
                self._stream.write(data)

    def _read(self) -> None:
        buffer = bytearray()
        try:
            while data := self._stream.read():
                buffer += data
                for kind, number, body in frames.take_frames(buffer):
                    self._dispatch(kind, number, body)
        finally:
            self._fail("its process or container is gone")

    def _dispatch(self, kind: int, number: int, body: bytes) -> None:
        if guest := self._guests.get(number):
            guest.hear(kind, body)
        elif number == 0:
            news = json.loads(body)
            self._settle_warm_up(news)
            if kind == frames.FAILED:
                self._fail(news["failure"])

    def _settle_warm_up(self, news: Json) -> None:
        with self._lock:
            if not self._warm.done():
                self._warm.set_result(news)

    def _fail(self, reason: str) -> None:
        self._settle_warm_up({"failure": reason})
        with self._lock:
            self._failure = self._failure or f"The sandbox failed: {reason}."
            for guest in self._guests.values():
                guest.lose(self._failure)
        self._outbox.put(b"")
