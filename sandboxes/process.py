"""The process back end: guests are confined processes of this machine."""

import os
import platform
import secrets
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Literal

from tthe.errors import Outage
from tthe.sandboxes.base import Environment, Guest, Program, Quota
from tthe.sandboxes.environments import local_environment
from tthe.sandboxes.inside.confinement import landlock_version
from tthe.sandboxes.inside.usage import remove_tree
from tthe.sandboxes.link import (
    PYTHON_ARGUMENTS,
    Layout,
    WardenLink,
    check_readable,
    python_variables,
)
from tthe.sandboxes.seccomp import MACHINES
from tthe.util.concurrency import SingleFlight


def obstacle() -> str | None:
    """Why this machine cannot confine a process, if it cannot."""
    if sys.platform != "linux":
        return "needs Linux"
    if platform.machine() not in MACHINES or sys.maxsize < 2**32:
        return f"needs a 64-bit Python on {' or '.join(MACHINES)}"
    if not landlock_version():
        return "needs Landlock (Linux 5.13 or newer, with Landlock enabled)"
    return None


class _WardenProcess:
    def __init__(self, python: Path, program: Program, root: Path) -> None:
        self._root = root
        # Some interpreters cannot start without it. Guests do not get it.
        loader = {name: os.environ[name] for name in ["LD_LIBRARY_PATH"] if name in os.environ}
        self._socket, theirs = socket.socketpair()
        with theirs:
            # In its own session, out of the reach of the terminal's Ctrl-C.
            self._process = subprocess.Popen(
                [str(python), *PYTHON_ARGUMENTS],
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=subprocess.DEVNULL,
                env=loader | python_variables(program),
                cwd="/",
                start_new_session=True,
            )

    def read(self) -> bytes:
        return self._socket.recv(2**18)

    def write(self, data: bytes) -> None:
        self._socket.sendall(data)

    def close(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(30)
        self._process.kill()
        self._process.wait()
        self._socket.close()
        remove_tree(self._root)  # A warden that was killed has left it.


def _warm_up(program: Program) -> WardenLink:
    check_readable(program)
    python, packages = local_environment(program.environment or Environment(()))
    try:
        root = Path(tempfile.gettempdir()).resolve() / f"tthe-sandbox-{secrets.token_hex(8)}"
        warden = _WardenProcess(python, program, root)
    except OSError as error:
        raise Outage(f"The sandbox did not start: {error}.") from error
    return WardenLink(
        warden, program, Layout(str(root), str(packages) if packages else None, "required")
    )


class ProcessSandbox:
    kind: Literal["process"] = "process"

    def __init__(self) -> None:
        self._links: dict[Program, WardenLink] = {}
        self._lock = threading.Lock()
        self._warming: SingleFlight[WardenLink] = SingleFlight()
        self._closed = False

    def start(self, program: Program, quota: Quota) -> AbstractContextManager[Guest]:
        return self._warming.run(program, lambda: self._link(program)).start(quota)

    def release(self, program: Program) -> None:
        with self._lock:
            link = self._links.pop(program, None)
        if link:
            link.close()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            links, self._links = self._links, {}
        for link in links.values():
            link.close()

    def _link(self, program: Program) -> WardenLink:
        if link := self._links.get(program):
            if link.alive:
                return link
            link.close()
        if not self._closed:
            link = _warm_up(program)
            with self._lock:
                if not self._closed:
                    self._links[program] = link
                    return link
            link.close()
        raise Outage("The sandbox was closed.")
