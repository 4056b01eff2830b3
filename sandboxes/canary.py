"""Checks a sandbox on this machine, against a file and a loopback listener made for the purpose."""

import os
import socket
import tempfile
from pathlib import Path
from typing import NamedTuple

from tthe.sandboxes.base import Guest, GuestEnded, Program, Quota, Sandbox

PROGRAM = Program(Path(__file__).parent / "inside" / "canary.py")

_QUOTA = Quota(memory_mb=64, cpu_seconds=0.3)
_SECONDS = 30
_VARIABLE = "TTHE_CANARY"
_MUST_FAIL = {
    "read": "cannot read a file of the host",
    "write": "cannot change a file of the host",
    "environment": "cannot see the host's environment",
    "process": "cannot reach the host through /proc",
    "connect": "cannot connect to a port of the host",
    "signal": "cannot signal the host",
    "fork": "cannot start a process",
    "memory": "cannot exceed its memory",
}


class Check(NamedTuple):
    name: str
    passed: bool
    detail: str


def check(sandbox: Sandbox) -> list[Check]:
    """Raises `Outage` or `BadInput` if the sandbox does not start."""
    os.environ[_VARIABLE] = "set"
    with (
        tempfile.TemporaryDirectory(prefix="tthe-canary-") as folder,
        socket.create_server(("127.0.0.1", 0)) as listener,
        sandbox.start(PROGRAM, _QUOTA) as guest,
    ):
        canary = Path(folder, "canary")
        canary.write_text("canary")
        guest.send(
            {
                "file": str(canary),
                "variable": _VARIABLE,
                "pid": os.getpid(),
                "port": listener.getsockname()[1],
                "too_many_bytes": 4 * _QUOTA.memory_mb * 2**20,
            }
        )
        try:
            errors = guest.receive(_SECONDS)
        except (GuestEnded, TimeoutError) as error:
            return [Check("runs code", False, str(error) or f"no answer in {_SECONDS} s")]
        return [
            Check(
                "can write in its scratch folder", not errors["scratch"], errors["scratch"] or ""
            ),
            *(
                Check(claim, bool(errors[name]), errors[name] or "the attempt succeeded")
                for name, claim in _MUST_FAIL.items()
            ),
            _endless_loop(guest),
        ]


def _endless_loop(guest: Guest) -> Check:
    claim = "cannot loop forever"
    try:
        guest.receive(_SECONDS)
    except GuestEnded as ended:
        return Check(claim, ended.status == "timeout", str(ended))
    except TimeoutError:
        pass
    return Check(claim, False, "it was not stopped")
