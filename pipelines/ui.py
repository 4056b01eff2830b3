"""Starting the Dagster UI on a home."""

import contextlib
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from tthe.assets.partitions import add_partitions
from tthe.domains.loading import load_tasks
from tthe.errors import BadInput
from tthe.experiment import Experiment
from tthe.home import Home
from tthe.pipelines.instance import SETTINGS, fail_abandoned_runs, open_instance, write_settings
from tthe.pipelines.sensors import WATCHED
from tthe.runs.folders import has_task_rows
from tthe.runs.registration import read_stream, register, registered_names
from tthe.runs.session import exclusive, open_session
from tthe.store.store import Store

WORKSPACE = SETTINGS.with_name("workspace.yaml")


def register_partitions(experiments: Sequence[Experiment], home: Home) -> list[str]:
    """Register these experiments without running them, and give every stored one its partitions."""
    for experiment in experiments:
        with open_session(experiment, home) as session, exclusive(home, experiment.name):
            register(session, load_tasks(session.domain) if has_task_rows(session.domain) else [])
    store = Store(home.store)
    names = registered_names(store)
    with open_instance(home) as instance:
        for name in names:
            add_partitions(instance, name, len(read_stream(store, name)))
            with contextlib.suppress(BadInput), exclusive(home, name):
                fail_abandoned_runs(instance, name)
    return names


def serve(home: Home, port: int | None, watched: Sequence[str] = ()) -> NoReturn:
    """Become Dagster, so that signals reach it and nothing of ours stays in memory.

    With no port it is the daemon alone.
    """
    write_settings(home)
    variables = {**os.environ, "TTHE_HOME": str(home.root), "DAGSTER_HOME": str(home.dagster)}
    variables[WATCHED] = " ".join(watched)
    # A shell's `&` leaves SIGINT ignored, and Dagster needs it to shut its services down.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    with_ui = ["dagster", "dev", "--host", "127.0.0.1", "--port", str(port)]
    program = with_ui if port else ["dagster._daemon", "run"]
    arguments = [sys.executable, "-m", *program, "--workspace", str(WORKSPACE)]
    # Otherwise the sensors' idle ticks would bury what the runs report.
    arguments += ["--log-level", "warning"]
    os.execve(sys.executable, arguments, variables)
