"""Gives every solve of a task the same date and the same random ids, so that its prompts repeat."""

from __future__ import annotations

import ctypes
import datetime
import gc
import itertools
import os
import random
import sys
import time
from collections.abc import Callable
from typing import Any

STILL_READINGS = 50
"""After so many the agent's clock runs, so that a loop which waits for a deadline ends."""


def hold_still(moment: float, seed: str, folder: str) -> None:
    _hold_clock(moment, folder)
    _hold_chance(seed)


def _hold_clock(moment: float, folder: str) -> None:
    began, readings = time.monotonic(), itertools.count()

    def is_asked_by_agent() -> bool:
        return sys._getframe(2).f_code.co_filename.startswith(folder)

    def read() -> float:
        return moment + (time.monotonic() - began) * (next(readings) >= STILL_READINGS)

    def now(cls: Any, tz: Any = None) -> Any:
        return cls.fromtimestamp(read() if is_asked_by_agent() else moment, tz)

    def utcnow(cls: Any) -> Any:
        return cls.fromtimestamp(moment, datetime.timezone.utc).replace(tzinfo=None)  # noqa: UP017

    def for_the_agent(real: Callable[..., Any], arity: int, held: Callable[..., Any]) -> Any:
        # Libraries time their own work with these.
        def ask(*given: Any) -> Any:
            return (held if len(given) == arity and is_asked_by_agent() else real)(*given)

        # A builtin that a class keeps, as logging's Formatter does, is not bound as a method.
        return staticmethod(ask)

    _set_on_builtin(datetime.datetime, now=now, utcnow=utcnow)
    _set_on_builtin(datetime.date, today=lambda cls: cls.fromtimestamp(moment))
    real = dict(vars(time))
    held: dict[str, tuple[int, Callable[..., Any]]] = {
        "time": (0, read),
        "time_ns": (0, lambda: int(read() * 1e9)),
        "localtime": (0, lambda: real["localtime"](read())),
        "gmtime": (0, lambda: real["gmtime"](read())),
        "ctime": (0, lambda: real["ctime"](read())),
        "strftime": (1, lambda form: real["strftime"](form, real["localtime"](read()))),
    }
    vars(time).update({name: for_the_agent(real[name], *how) for name, how in held.items()})


def _set_on_builtin(kind: type, **methods: Callable[..., Any]) -> None:
    """A subclass would not do: libraries that are already imported hold the class itself."""
    (members,) = gc.get_referents(vars(kind))
    members.update({name: classmethod(method) for name, method in methods.items()})
    ctypes.pythonapi.PyType_Modified(ctypes.py_object(kind))


def _hold_chance(seed: str) -> None:
    """Each function has its own stream, so that one more id elsewhere does not shift its ids."""
    streams: dict[str, random.Random] = {}

    def urandom(size: int) -> bytes:
        frame: Any = sys._getframe(1)
        while frame.f_back and frame.f_globals.get("__name__") in ("uuid", "secrets", "random"):
            frame = frame.f_back
        asker = f"{seed} {frame.f_globals.get('__name__')} {frame.f_code.co_name}"
        return streams.setdefault(asker, random.Random(asker)).randbytes(size)

    vars(os)["urandom"] = vars(random)["_urandom"] = urandom
