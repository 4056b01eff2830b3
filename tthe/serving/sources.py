"""Where an agent's harness comes from."""

import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from tthe.errors import BadInput
from tthe.evolution.propose.gates import form_gates, objection
from tthe.experiment import Experiment
from tthe.harness.files import MAIN, Harness
from tthe.harness.stored import cached_harness
from tthe.home import Home
from tthe.runs.history import head_of
from tthe.serving.exported import read_harness
from tthe.store.store import Store

Source = Callable[[], Harness]


def runnable_harness(experiment: Experiment, path: Path) -> Harness:
    """Refuses what can be told to be broken without running it."""
    harness = read_harness(experiment, path)
    if not experiment.agent and (problem := objection(form_gates(harness.files[MAIN]))):
        raise BadInput(f"{path} is not a harness ({problem}).")
    return harness


def in_service(home: Home, name: str) -> Source:
    """Follows commits and decisions, at a cost that does not grow with their number."""
    # A script that runs in another folder must not quietly get a new store and the seed harness.
    if "://" not in home.store and not Path(home.store).exists():
        raise BadInput(
            f"There is no store in {home.root}. Start `tthe run` or `tthe watch` first, pass "
            "`home=` or set TTHE_HOME to where it ran, or pass an export as `harness=`."
        )
    store = Store(home.store)

    def current() -> Harness:
        return cached_harness(store, head_of(store, name).in_service.harness)

    current()
    return current
