"""A Celery worker that runs the partitions which Dagster's run launcher queues."""

import gc
import os
import secrets
import socket
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from celery import Task
from dagster_celery.tasks import create_execute_job_task

from tthe.errors import Outage
from tthe.home import Home
from tthe.pipelines.definitions import defs
from tthe.pipelines.instance import write_settings
from tthe.pipelines.launcher import QUEUE, ClusterLauncher
from tthe.runs.inputs import forget_modules
from tthe.runs.session import Notify
from tthe.store.locks import open_coordination
from tthe.store.store import Store


class TidyRun(Task):  # type: ignore[misc]
    """Leaves the process fit for the next run."""

    def after_return(self, *_: Any) -> None:
        gc.collect()  # Only this closes the connections of Dagster's instance.
        forget_modules(Home.from_environment())


def work(home: Home, slots: int, ready: Notify) -> None:
    """Until SIGTERM or Ctrl-C, after which the runs under way are finished."""
    os.environ.update(TTHE_HOME=str(home.root), DAGSTER_HOME=str(write_settings(home)))
    # In a process of its own, since a fork must inherit no connection and no thread's lock.
    with ProcessPoolExecutor(1) as apart:
        apart.submit(_check_servers, home).result()
    defs.get_repository_def().load_all_definitions()
    app = ClusterLauncher().celery
    create_execute_job_task(app, base=TidyRun)  # type: ignore[arg-type]
    name = f"tthe-{secrets.token_hex(3)}@{socket.gethostname()}"
    worker = app.Worker(
        hostname=name,
        concurrency=slots,
        queues=[QUEUE],
        loglevel="WARNING",
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
        ready_callback=lambda _: ready(name),
    )
    worker.start()
    if worker.exitcode:
        raise Outage("The worker has stopped.")


def _check_servers(home: Home) -> None:
    """A wrong address is better told now than as the failure of somebody's study."""
    Store(home.store)
    open_coordination(home)
    ClusterLauncher().queued()
