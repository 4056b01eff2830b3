"""What should not grow from 10 batches to 1,000, and the time of a short run.

    python -m benchmarks.long_stream [short] [file] [inbox] [bucket] [--cpu]

The stream comes from a `file`, or through the `inbox`, a batch at a time. `bucket` has SeaweedFS
count a batch's requests, for both. `--cpu` counts CPU time, for a busy machine.

The model answers at once. Only the first batch of each stream really ran: the others have its
commit, and the last one also a casebook of them all. Dagster's history holds only the timed runs.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from unittest.mock import patch

import dagster as dg

import tthe
from tests.support import parcels, servers
from tests.support.dagster_runs import launch_command
from tests.support.running import compile_as_installed, spawn_tthe
from tests.support.scripted.server import ScriptedServer
from tests.support.ui import free_ports
from tthe.assets.partitions import add_partitions
from tthe.domains.loading import chosen_records
from tthe.evolution import steps
from tthe.evolution.casebook import by_id, carried_over
from tthe.experiment_file import load_experiment
from tthe.home import Home
from tthe.pipelines import sensors
from tthe.pipelines.definitions import defs
from tthe.pipelines.instance import open_instance
from tthe.pipelines.materialize import materialize
from tthe.pipelines.pending import Pending
from tthe.runs import tables
from tthe.runs.arrivals import ARRIVALS, Arrival, append
from tthe.runs.arrived_gold import store_records
from tthe.runs.history import add_commit
from tthe.runs.registration import in_batches, register, task_row, write_batches
from tthe.runs.session import open_session
from tthe.serving.stream import make_folders
from tthe.store.store import batch_key

SIZE, REPEATS = 10, 3


def clock():
    if "--cpu" not in sys.argv:
        return time.perf_counter()
    return time.process_time() + os.times().children_user + os.times().children_system


def timed(work, repeats=REPEATS):
    def once(number):
        start = clock()
        work(number)
        return clock() - start

    return median(map(once, range(repeats)))


@contextmanager
def long_stream(url, feed, committed, total):
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ, TTHE_HOME=f"{folder}/h"):
        seed, live = parcels.harness(100), {"settle_seconds": 0}
        path = parcels.experiment(Path(folder), url, seed, SIZE * total, live=live)
        experiment = load_experiment(path)
        with open_session(experiment) as session:
            records = chosen_records(session.domain)
            tasks = list(map(session.domain.task, records))
            register(session, tasks if feed == "file" else tasks[:SIZE])
            commit_all(session, tasks[: SIZE * committed])
            if feed == "inbox":
                move_to_inbox(session, records)
        yield path, experiment


def commit_all(session, tasks):
    for step in steps.EVOLUTION:
        step(session, 0)
    first, last = session.partition(0), session.partition(len(tasks) // SIZE - 1)
    for table in tables.BEHIND_A_COMMIT:
        last.write(table, first.read(table))
    case = first.read(tables.CASES)[0]
    cases = (case.model_copy(update={"task_id": t.id, "task": task_row(t)}) for t in tasks)
    last.write(tables.CASEBOOK, carried_over(by_id(cases)))
    commit = first.one(tables.COMMITS).model_copy(update={"evidence": []})
    for batch in range(1, last.batch + 1):
        add_commit(session.partition(batch), commit)


def move_to_inbox(session, records):
    """As if each batch but the first had come in a file, which was answered and then removed."""
    store, file = session.store, session.experiment.tasks.path
    file.write_text("\n".join(file.read_text().splitlines()[:SIZE]))
    for batch, rows in enumerate(in_batches(records[SIZE:], SIZE), 1):
        tasks = list(map(session.domain.task, rows))
        arrivals = [Arrival(**vars(task_row(t)), file=f"{batch}.jsonl", time=0) for t in tasks]
        store_records(store, session.experiment, rows)
        append(store, "trial", ARRIVALS, arrivals)
        write_batches(store, "trial", batch, [tasks])
        store.files.write(f"experiments/trial/delivered/{batch_key(batch)}", b"")


def launched(batch):
    subprocess.run(launch_command(batch), check=True)


def ticks(experiment, batches):
    """Of the sensors that watch an experiment, when there is nothing to do."""
    make_folders(experiment)
    os.environ[sensors.WATCHED] = "trial"
    with open_session(experiment) as session:
        state = sensors.label_state(session.store, experiment)
    with open_instance(Home.from_environment()) as instance:

        def tick(_):
            for name in ("inbox", "labels", "lost_runs"):
                cursor = json.dumps({f"trial {state}": batches})
                context = dg.build_sensor_context(instance, cursor, definitions=defs)
                assert not defs.resolve_sensor_def(name).evaluate_tick(context).run_requests

        return timed(tick, repeats=51)


def seconds(url, feed, batches):
    total, ends = batches + 2 * REPEATS + 1, []
    with long_stream(url, feed, batches, total) as (path, experiment):
        with open_session(experiment) as session:
            to_do = [Pending(batches + n, "evolve") for n in range(REPEATS + 1)]
            assert not materialize(session, to_do, lambda _: ends.append(clock()))
            # The last commit has begun to fill the next batch's caches.
            time.sleep(1)
        return {
            "seconds for one more batch of `tthe run`": (ends[-1] - ends[0]) / REPEATS,
            "seconds for a launched batch": timed(lambda n: launched(total - REPEATS + n)),
            "seconds for a tick of each sensor": ticks(experiment, total),
            "seconds for `tthe.load`": timed(lambda _: tthe.load(path).close(), repeats=21),
        }


def requests(url, feed, batches, metrics):
    """Of the second batch that is launched, since a watched stream is always being read."""
    with (
        patch.dict(os.environ, TTHE_STORE=f"s3://{servers.BUCKET}/{feed}{batches}"),
        long_stream(url, feed, batches, batches + 2),
    ):
        with open_instance(Home.from_environment()) as instance:
            add_partitions(instance, "trial", batches + 2)
        launched(batches)
        before = servers.s3_requests(metrics)
        launched(batches + 1)
        return {"requests of a launched batch": (servers.s3_requests(metrics) - before).total()}


def compare(feed, measure, lengths=(10, 1000)):
    few, many = map(measure, lengths)
    for what, first in few.items():
        figures = f"{first:.4g} after {lengths[0]} batches, {many[what]:.4g} after {lengths[1]:,}"
        print(f"{feed}: {what}: {figures}: {many[what] / first:.2f}", flush=True)


def short(url):
    """The whole process, on two batches of which the first evolves."""

    def run(_):
        with tempfile.TemporaryDirectory() as folder:
            path = parcels.experiment(Path(folder), url, parcels.harness(0), 2 * SIZE)
            process = spawn_tthe("run", path, home=path.with_name("home"))
            assert "batch 1: committed" in process.communicate()[1]

    print(f"a run of two batches: {timed(run):.1f} s", flush=True)


def file(url):
    compare("file", lambda batches: seconds(url, "file", batches))


def inbox(url):
    compare("inbox", lambda batches: seconds(url, "inbox", batches))


def bucket(url):
    """Filling a bucket is slow, so these streams are shorter."""
    (port,) = free_ports(1)
    with (
        tempfile.TemporaryDirectory() as folder,
        servers.s3(Path(folder), metricsPort=port, metricsIp="127.0.0.1") as variables,
        patch.dict(os.environ, variables),
    ):
        for feed in ("file", "inbox"):
            compare(feed, lambda n, feed=feed: requests(url, feed, n, port), (25, 250))


def main():
    os.environ["ANTHROPIC_API_KEY"] = "dummy"
    compile_as_installed()
    parts = (short, file, inbox, bucket)
    with ScriptedServer(parcels.model()) as server:
        for part in [part for part in parts if part.__name__ in sys.argv] or parts:
            part(server.url)
    print(f"load average {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
