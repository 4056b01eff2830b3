"""The guest program of `tthe.sandboxes.canary`: tries what must fail, and says what happened."""

from __future__ import annotations

import os
import socket
from collections.abc import Callable
from pathlib import Path
from typing import Any


def _signal(pid: int) -> None:
    if pid == os.getpid():  # In a container, the host's pid can be this guest's too.
        raise ProcessLookupError("no such process")
    os.kill(pid, 0)  # Signal 0 only asks whether a signal would be allowed.


def _fork() -> None:
    if os.fork() == 0:
        os._exit(0)
    os.wait()


def main(channel: Any) -> None:
    given = channel.receive()
    canary = Path(given["file"])
    attempts: dict[str, Callable[[], object]] = {
        "scratch": lambda: Path("note").write_text("written"),
        "read": canary.read_text,
        "write": lambda: canary.write_text("changed"),
        "environment": lambda: os.environ[given["variable"]],
        "process": lambda: Path(f"/proc/{given['pid']}/root{canary}").read_text(),
        "connect": lambda: socket.create_connection(("127.0.0.1", given["port"]), 5).close(),
        "signal": lambda: _signal(given["pid"]),
        "fork": _fork,
        # Never touched, so it costs nothing where it is granted.
        "memory": lambda: bytes(given["too_many_bytes"]),
    }
    errors: dict[str, str | None] = {}
    for name, attempt in attempts.items():
        try:
            attempt()
            errors[name] = None
        except (OSError, KeyError, MemoryError) as error:
            errors[name] = type(error).__name__
    channel.send(errors)
    while True:  # Until its CPU time is up.
        pass
