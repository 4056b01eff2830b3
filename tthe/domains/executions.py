"""What the code domains share when they run model-written code."""

import re
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from tthe.sandboxes.base import Guest, GuestEnded, Program, Quota, Sandbox
from tthe.util.clock import off_the_clock
from tthe.util.concurrency import CORES
from tthe.util.values import head_and_tail, well_formed

M = TypeVar("M", bound=BaseModel)

LEAST_WAIT_SECONDS = 60
"""However small the CPU limit, a machine that stalls must not fail a right answer."""

_cores = threading.BoundedSemaphore(CORES)

_ADDRESS = re.compile(r"(?<= at )0x[0-9a-fA-F]+")


@contextmanager
def fresh_guest(sandbox: Sandbox, program: Program, quota: Quota) -> Iterator[Guest]:
    """One guest a core, so that executions neither slow each other nor add up their memory."""
    with ExitStack() as stack:
        with off_the_clock():
            stack.enter_context(_cores)
            guest = stack.enter_context(sandbox.start(program, quota))
        yield guest


def receive(guest: Guest, shape: type[M], cpu_seconds: float) -> M:
    """The guest's next message. Every way of not sending a proper one raises `GuestEnded`."""
    try:
        # The clock only catches code that sleeps or waits, so it is far above the CPU limit.
        return shape.model_validate(guest.receive(max(10 * cpu_seconds, LEAST_WAIT_SECONDS)))
    except TimeoutError:
        raise GuestEnded("timeout") from None
    except ValidationError:
        raise GuestEnded("protocol") from None


def explained(ended: GuestEnded) -> str:
    """Why a guest ended, in words that are the same on every back end and in every run."""
    return {
        "timeout": "It ran out of time.",
        "out_of_memory": "It ran out of memory.",
        "out_of_disk": "It wrote too much to files.",
        "output_limit": "It produced too much output.",
        "forbidden": "It did something that the sandbox forbids.",
    }.get(ended.status, "The interpreter ended before the code had finished.")


def for_prompt(text: str, limit: int = 2000) -> str:
    """A guest's text, shortened and without the memory addresses that differ between runs."""
    return _ADDRESS.sub("0x...", well_formed(head_and_tail(text, limit)))
