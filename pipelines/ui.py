"""Starting Dagster's UI or its daemon on a home."""

import os
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import entry_points
from pathlib import Path
from typing import NoReturn

from tthe.assets.addresses import PORT
from tthe.domains.loading import load_tasks
from tthe.experiment import Experiment
from tthe.home import Home
from tthe.pipelines.pending import enter
from tthe.runs.folders import has_task_rows
from tthe.runs.registration import read_stream, registered_names
from tthe.runs.session import exclusive, open_session
from tthe.store.store import Store

WATCHED = "TTHE_WATCH"
"""The variable in which `tthe watch` names its experiments. No others are touched."""
DAEMON_LOCK = "Dagster's daemon"
UNTIL_INPUT_ENDS = '"$@" </dev/null & read _; kill $!; wait'


def register_partitions(experiments: Sequence[Experiment], home: Home) -> list[str]:
    """Register these experiments without running them, and give every stored one its partitions."""
    for experiment in experiments:
        with open_session(experiment, home) as session, exclusive(home, experiment.name):
            enter(session, load_tasks(session.domain) if has_task_rows(session.domain) else [])
    # Imported late, so that `tthe.load` finds the experiments at once.
    from tthe.assets.partitions import add_partitions
    from tthe.pipelines.instance import open_instance
    from tthe.pipelines.queue import fail_lost_runs
    from tthe.pipelines.unrecorded import record_finished_batches

    store = Store(home.store)
    names = registered_names(store)
    with open_instance(home) as instance:
        fail_lost_runs(instance, home)
        for name in names:
            add_partitions(instance, name, len(read_stream(store, name)))
        record_finished_batches(instance, store, names)
    return names


def serve(home: Home, port: int | None, watched: Sequence[str] = ()) -> NoReturn:
    """Become Dagster, so that signals reach it. With no port it is the daemon alone."""
    variables = {**_variables(home), WATCHED: " ".join(watched)}
    # A shell's `&` leaves SIGINT ignored, and Dagster needs it to shut its services down.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    arguments = _command("dagster-daemon", "run")
    if port:
        arguments = _command("dagster", "dev", "--host", "127.0.0.1", "--port", str(port))
        reports = _start_report_server(port + 1, variables)
        assert reports.stdin
        os.set_inheritable(reports.stdin.fileno(), True)
    os.execve(sys.executable, arguments, variables)


@contextmanager
def daemon(home: Home) -> Iterator[None]:
    """Dagster's daemon, which ends with this process even if that is killed."""
    command = ["/bin/sh", "-c", UNTIL_INPUT_ENDS, "sh", *_command("dagster-daemon", "run")]
    with (
        (home.dagster / "daemon.log").open("w") as log,
        subprocess.Popen(
            command,
            env=_variables(home),
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,
        ),
    ):
        yield


def _start_report_server(port: int, variables: dict[str, str]) -> "subprocess.Popen[bytes]":
    """Adds the port that it has got to `variables`."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError):
        listener = socket.create_server(("127.0.0.1", 0))
    with listener:
        variables[PORT] = str(listener.getsockname()[1])
        module, handle = "tthe.pipelines.report_server", listener.fileno()
        command = [sys.executable, "-P", "-m", module, str(handle)]
        return subprocess.Popen(command, env=variables, stdin=subprocess.PIPE, pass_fds=[handle])


def _variables(home: Home) -> dict[str, str]:
    from tthe.pipelines.instance import write_settings

    return {**os.environ, "TTHE_HOME": str(home.root), "DAGSTER_HOME": str(write_settings(home))}


def _command(script: str, *arguments: str) -> list[str]:
    """One of Dagster's programs, under this interpreter, whatever PATH holds."""
    (entry,) = entry_points(group="console_scripts", name=script)
    start = f"from {entry.module} import {entry.attr} as main; main()"
    workspace = str(Path(__file__).with_name("workspace.yaml"))
    # Otherwise the sensors' idle ticks would bury what the runs report.
    options = ["--workspace", workspace, "--log-level", "warning"]
    return [
        sys.executable,
        "-W",
        "ignore:Function `dev_command`",
        "-c",
        start,
        *arguments,
        *options,
    ]
