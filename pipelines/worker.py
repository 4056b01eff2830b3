"""A Celery worker that runs the partitions which Dagster's run launcher queues."""

import gc
import os
import secrets
import socket
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from typing import Any

from celery import Task
from dagster._serdes import unpack_value
from dagster_celery.tasks import create_execute_job_task

from tthe.errors import Outage
from tthe.home import Home
from tthe.pipelines.definitions import defs
from tthe.pipelines.instance import write_settings
from tthe.pipelines.launcher import QUEUE, ClusterLauncher, run_lock
from tthe.runs.inputs import forget_modules
from tthe.runs.session import Notify
from tthe.store.locks import open_coordination
from tthe.store.store import Store


class HeldRun(Task):  # type: ignore[misc]
    """Holds the run's lock, by which others know that its worker lives."""

    def __call__(self, execute_job_args_packed: Any) -> Any:
        arguments: Any = unpack_value(execute_job_args_packed)
        home = Home.from_environment()
        with ExitStack() as held:
            held.callback(forget_modules, home)
            held.callback(gc.collect)  # Only this closes the connections of Dagster's instance.
            try:
                lock = open_coordination(home).lock(run_lock(arguments.run_id), wait_seconds=2)
                held.enter_context(lock)
            except TimeoutError:
                return None  # The broker has delivered it twice, and another worker has it.
            return self.run(execute_job_args_packed)


def work(home: Home, slots: int, ready: Notify) -> None:
    """Until SIGTERM or Ctrl-C, after which the runs under way are finished."""
    os.environ.update(TTHE_HOME=str(home.root), DAGSTER_HOME=str(write_settings(home)))
    # In a process of its own, since a fork must inherit no connection and no thread's lock.
    with ProcessPoolExecutor(1) as apart:
        apart.submit(_check_servers, home).result()
    defs.get_repository_def().load_all_definitions()
    app = ClusterLauncher().celery
    create_execute_job_task(app, base=HeldRun)  # type: ignore[arg-type]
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
