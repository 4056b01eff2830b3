"""Running a program on inputs, under a CPU limit per input."""

import time
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, Field

from tthe.domains.executions import explained, for_prompt, fresh_guest, receive
from tthe.domains.python_code import imported
from tthe.experiment import Section
from tthe.experiment.harness import EnvironmentSettings
from tthe.sandboxes.base import Environment, Guest, GuestEnded, Program, Quota, Sandbox

INPUT_CHARS = 64 * 2**20
NUMPY = "numpy>=1.26,<3"
"""The official grader has it. It is installed when a program first imports it."""

_GUEST = Path(__file__).with_name("guest.py")
_COMMON = ("array", "dataclasses", "fractions", "numbers", "resource", "time")
_AHEAD, _AHEAD_CHARS = 40, 100_000
_SHARED = 0.1
"""A guest takes further inputs until it is this share of the limit old. Its CPU quota is higher by
as much, so each run has the whole limit, and the program cannot switch that off."""


class ProgrammingOptions(Section):
    test_seconds: float = Field(6, gt=0, le=600)
    """CPU time per input."""
    memory_mb: int = Field(2048, ge=64)
    """Per execution."""


@dataclass(frozen=True)
class Run:
    status: str
    """`ok`, `error` (an exception), or how the sandbox ended it, such as `timeout`."""
    output: str = ""
    error: str = ""


class _Reply(BaseModel):
    output: str
    error: str
    clean: bool


class Runner:
    def __init__(
        self, sandbox: Sandbox, settings: EnvironmentSettings, options: ProgrammingOptions
    ) -> None:
        self._sandbox, self._settings, self._seconds = sandbox, settings, options.test_seconds
        self._quota = Quota(options.memory_mb, self._seconds * (1 + _SHARED), disk_mb=128)

    def run(self, code: str, function: str | None, text: str) -> Run:
        [run] = self.runs(code, function, [text])
        return run

    def runs(
        self, code: str, function: str | None, inputs: Sequence[str]
    ) -> Generator[Run, None, None]:
        """A run per input, in order. Close this to stop early."""
        program, waiting = self._program(code), list(reversed(inputs))
        while waiting:
            with fresh_guest(self._sandbox, program, self._quota) as guest:
                guest.send({"code": code, "function": function})
                yield from self._while_fresh(guest, waiting)

    def _program(self, code: str) -> Program:
        packages, python = self._settings.packages, self._settings.python
        preload: tuple[str, ...] = _COMMON
        if packages is None and "numpy" in imported(code):
            packages, preload = [NUMPY], (*_COMMON, "numpy", "numpy.random")
        plain = packages is None and python is None
        environment = None if plain else Environment(tuple(packages or ()), python)
        return Program(_GUEST, environment, preload, variables=(("OPENBLAS_NUM_THREADS", "1"),))

    def _while_fresh(self, guest: Guest, waiting: list[str]) -> Iterator[Run]:
        stale = time.monotonic() + self._seconds * _SHARED
        unanswered = 0
        while waiting:
            unanswered = (unanswered or _send_ahead(guest, waiting)) - 1
            waiting.pop()
            try:
                reply = receive(guest, _Reply, self._seconds)
            except GuestEnded as ended:
                yield Run(ended.status, error=explained(ended))
                return
            yield Run("error" if reply.error else "ok", reply.output, for_prompt(reply.error, 500))
            if not reply.clean or time.monotonic() > stale:
                return


def _send_ahead(guest: Guest, waiting: Sequence[str]) -> int:
    """The next inputs at once, since a round trip costs more than a small test does."""
    sent = size = 0
    for text in reversed(waiting[-_AHEAD:]):
        size += len(text)
        if sent and size > _AHEAD_CHARS:
            break
        guest.send({"input": text})
        sent += 1
    return sent
