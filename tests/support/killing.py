"""Killing a run at a seeded moment, and checking what its resumption does."""

import random
import time
from dataclasses import dataclass

import httpx2
import psutil

from tests.support.safety import MODEL, SEARCH, open_trial

MOST_IN_FLIGHT = SEARCH["batch_size"] * (SEARCH["branches"] + 1)
"""Each task's solve by each branch and by the seed harness has one request open at a time."""

# Progress, not wall time, so that a seed means much the same moment on a busy machine.
MEASURES = {
    "requests": lambda trial, process: len(trial.server.requests),
    "files": lambda trial, process: len(trial.files()),
    "CPU seconds": lambda trial, process: sum(process.cpu_times()[:2]),
}
LATEST = 0.95
BRAKE = """
import itertools, os, signal, sys
files = itertools.count(1)
def brake(event, _):
    if event == "os.link" and next(files) > {}:
        os.kill(os.getpid(), signal.SIGSTOP)
sys.addaudithook(brake)"""
"""Stops a run before its last files, so that it cannot end while its watcher is held up."""


@dataclass(frozen=True)
class Kill:
    moment: str
    sent: int
    repeated: int
    processes: int


def unhurried(request):
    time.sleep(0.05)
    return MODEL(request)


def kill_and_resume(folder, unbroken, seed, measure, whole):
    """`whole` is how much of `measure` an unbroken run takes. Asserts all that must hold."""
    moment = random.Random(seed).uniform(0.02, LATEST) * whole
    with open_trial(folder) as trial:
        trial.server.respond = unhurried
        with trial.started(prelude=BRAKE.format(LATEST * len(unbroken.trial.files()))) as process:
            while MEASURES[measure](trial, process) < moment and not _is_stopped(process):
                assert process.poll() is None, f"it ended first: {process.stderr.read()}"
                time.sleep(0.02)
            family = _kill(process)
        trial.assert_nothing_is_left_of(family)
        _await_last_requests(trial.server)
        sent, kept = len(trial.server.requests), trial.replies_kept()

        unbroken.assert_matches(trial, trial.run())
        repeated = (trial.sent() - unbroken.trial.sent()).total()
    assert repeated == sent - kept, "a reply that was kept was paid for again"
    assert repeated <= MOST_IN_FLIGHT, "a reply that had been used was not kept"
    return Kill(f"{moment:.1f} {measure}", sent, repeated, len(family))


def _is_stopped(process):
    return process.status() == psutil.STATUS_STOPPED


def _kill(process):
    """Stopped first, so that it starts no child between the listing and its death."""
    process.suspend()
    while not _is_stopped(process):
        assert process.poll() is None, f"it ended first: {process.stderr.read()}"
        time.sleep(0.005)
    family = process.children(recursive=True)
    process.kill()
    return family


def _await_last_requests(server):
    """The server may not yet have read all that the dead process had sent."""
    httpx2.get(server.url, timeout=60, trust_env=False)  # It is accepted after all of those.
    while server.connections:
        time.sleep(0.02)
