"""Starting the Dagster UI on a home."""

import contextlib
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from tthe.assets.partitions import add_partitions
from tthe.errors import BadInput
from tthe.experiment import Experiment
from tthe.home import Home
from tthe.pipelines.instance import SETTINGS, fail_abandoned_runs, open_instance
from tthe.registry import read_stream, register, registered_names
from tthe.session import exclusive, open_session
from tthe.store.store import Store
from tthe.tasks.load import load_tasks

WORKSPACE = SETTINGS.with_name("workspace.yaml")


def register_partitions(experiments: Sequence[Experiment], home: Home) -> list[str]:
    """Register these experiments without running them, and give every stored one its partitions."""
    for experiment in experiments:
        with open_session(experiment, home) as session, exclusive(home, experiment.name):
            register(session, load_tasks(session.domain))
    store = Store(home.store)
    names = registered_names(store)
    with open_instance(home) as instance:
        for name in names:
            add_partitions(instance, name, len(read_stream(store, name)))
            with contextlib.suppress(BadInput), exclusive(home, name):
                fail_abandoned_runs(instance, name)
    return names


def serve(home: Home, port: int) -> NoReturn:
    """Become `dagster dev`, so that signals reach it and nothing of ours stays in memory."""
    (home.dagster / SETTINGS.name).write_bytes(SETTINGS.read_bytes())
    variables = {**os.environ, "TTHE_HOME": str(home.root), "DAGSTER_HOME": str(home.dagster)}
    # A shell's `&` leaves SIGINT ignored, and Dagster needs it to shut its services down.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    where = ["--host", "127.0.0.1", "--port", str(port), "--workspace", str(WORKSPACE)]
    os.execve(sys.executable, [sys.executable, "-m", "dagster", "dev", *where], variables)
