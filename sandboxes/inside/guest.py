"""A guest's life, from the fork to its exit."""

from __future__ import annotations

import _thread
import contextlib
import json
import os
import random
import signal
import sys
import traceback
from collections.abc import Callable
from typing import Any, NoReturn

from tthe.sandboxes.inside.confinement import PR_SET_DUMPABLE, PR_SET_PDEATHSIG, Confinement, prctl

CHANNEL = 3
EXIT_OUT_OF_MEMORY, EXIT_FORBIDDEN = 251, 252

# Stacks count as memory, and at the usual 8 MiB a thread pool would use up a small quota.
_THREAD_STACK_BYTES = 2**20


def _flush_output() -> None:
    for stream in (sys.__stdout__, sys.__stderr__):
        with contextlib.suppress(OSError, ValueError):
            if stream:
                stream.flush()


class Channel:
    """One JSON value a line, each way."""

    def __init__(self) -> None:
        self._reader = os.fdopen(CHANNEL, "rb", closefd=False)
        self._writer = os.fdopen(CHANNEL, "wb", closefd=False)
        self._lock = _thread.allocate_lock()
        # Its own, so that code which patches `json.dumps` does not break the channel.
        self._encode, self._decode = json.JSONEncoder().encode, json.JSONDecoder().decode

    def send(self, value: Any) -> None:
        line = self._encode(value).encode() + b"\n"
        _flush_output()
        with self._lock:
            self._writer.write(line)
            self._writer.flush()

    def receive(self) -> Any:
        return self._decode(self._reader.readline().decode())


def report(pipe: int, **news: Any) -> None:
    """Tells the warden, on a pipe that is closed before any model-written code runs."""
    os.write(pipe, json.dumps(news).encode() + b"\n")


def move_into(folder: str) -> None:
    os.chdir(folder)
    os.environ.update(HOME=folder, TMPDIR=folder)
    if "tempfile" in sys.modules:
        vars(sys.modules["tempfile"])["tempdir"] = None


def _settle_in(scratch: str, channel: int, output: int) -> None:
    prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    prctl(PR_SET_DUMPABLE, 1)  # Lets the warden see which files it holds.
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.dup2(output, 1)
    os.dup2(output, 2)
    os.dup2(channel, CHANNEL)
    move_into(scratch)
    _thread.stack_size(_THREAD_STACK_BYTES)
    random.seed(0)
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed(0)


def _exit_code(main: Callable[[Channel], object]) -> int:
    try:
        main(Channel())
    except MemoryError:
        return EXIT_OUT_OF_MEMORY
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else int(stop.code is not None)
    except BaseException as error:
        traceback.print_exc()
        return EXIT_FORBIDDEN if isinstance(error, PermissionError) else 1
    return 0


def live(
    main: Callable[[Channel], object],
    confinement: Confinement,
    order: dict[str, Any],
    pipes: list[int],
) -> NoReturn:
    channel, output, news = pipes
    code = 1
    try:
        try:
            _settle_in(order["scratch"], channel, output)
            pinned = confinement.apply(order["scratch"], order["quota"])
        except Exception as error:
            report(news, failure=repr(error))
            raise
        report(news, pid=os.getpid())
        for place, descriptor in enumerate(pinned, start=CHANNEL + 1):
            os.dup2(descriptor, place)
        os.closerange(CHANNEL + 1 + len(pinned), 2**31 - 1)
        code = _exit_code(main)
        _flush_output()
    finally:
        os._exit(code & 0xFF)
