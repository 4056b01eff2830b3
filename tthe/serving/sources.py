"""Where an agent's harness comes from."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from tthe.errors import BadInput
from tthe.evolution.propose.gates import form_problem
from tthe.experiment import Experiment
from tthe.harness.files import MAIN, Harness
from tthe.harness.stored import cached_harness
from tthe.home import Home
from tthe.runs.history import head_of
from tthe.runs.registration import find_registration
from tthe.serving.exported import read_harness
from tthe.store.store import Store

Source = Callable[[], Harness]

NOTICE_SECONDS = 2
"""For a command that has just been launched to leave its mark."""
START_SECONDS = 60


def runnable_harness(experiment: Experiment, path: Path) -> Harness:
    """Refuses what can be told to be broken without running it."""
    harness = read_harness(experiment, path)
    if not experiment.agent and (problem := form_problem(harness.files[MAIN])):
        raise BadInput(f"{path} is not a harness ({problem}).")
    return harness


def in_service(experiment: Experiment, home: Home | None) -> Source:
    """Follows commits and decisions, at a cost that does not grow with their number."""
    store = _registered_in(experiment, home)

    def current() -> Harness:
        return cached_harness(store, head_of(store, experiment.name).in_service.harness)

    current()
    return current


def _registered_in(experiment: Experiment, given: Home | None) -> Store:
    """Waits for a `tthe watch` that is starting, but never makes do with the seed harness."""
    name, deadline = experiment.name, time.time() + NOTICE_SECONDS
    while True:
        home = given or Home.of(experiment)
        exists = "://" in home.store or Path(home.store).exists()
        if exists and find_registration(store := Store(home.store), name):
            return store
        with suppress(FileNotFoundError):
            deadline = max(deadline, home.start_mark(name).stat().st_mtime + START_SECONDS)
        if time.time() > deadline:
            missing = f"no experiment `{name}`" if exists else "no store"
            raise BadInput(
                f"There is {missing} in {home.root}. Start `tthe run` or `tthe watch`, pass "
                "`home=` or set TTHE_HOME to where it ran, or pass an export as `harness=`."
            )
        time.sleep(0.1)
