"""What should not grow from 10 batches to 1,000, and the time of a short run.

    python -m benchmarks.long_stream

The model answers at once. Only the first batch of each stream really ran: the others have its
commit, and the last one also a casebook of them all. Dagster's history holds only the timed runs.
"""

import json
import os
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from unittest.mock import patch

import dagster as dg

import tthe
from tests.support import parcels
from tests.support.dagster_runs import launch
from tests.support.running import spawn_tthe
from tests.support.scripted.server import ScriptedServer
from tthe.domains.loading import load_tasks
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
from tthe.runs.history import add_commit
from tthe.runs.registration import register, task_row
from tthe.runs.session import open_session
from tthe.serving.stream import make_folders
from tthe.store.files import Files

SIZE, REPEATS = 10, 3


def timed(work, repeats=REPEATS):
    def once(number):
        start = time.perf_counter()
        work(number)
        return time.perf_counter() - start

    return median(map(once, range(repeats)))


def fill(session, batches):
    stream = register(session, load_tasks(session.domain))
    for step in steps.EVOLUTION:
        step(session, 0)
    first, last = session.partition(0), session.partition(batches - 1)
    for table in tables.BEHIND_A_COMMIT:
        last.write(table, first.read(table))
    (case, *_), tasks = first.read(tables.CASES), [t for b in stream[:batches] for t in b]
    cases = (case.model_copy(update={"task_id": t.id, "task": task_row(t)}) for t in tasks)
    last.write(tables.CASEBOOK, carried_over(by_id(cases)))
    commit = first.one(tables.COMMITS).model_copy(update={"evidence": []})
    for batch in range(1, batches):
        add_commit(session.partition(batch), commit)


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

        return timed(tick, repeats=21)


@contextmanager
def counting_requests():
    """Each would be at most one request to a bucket."""
    calls, read, names = [], Files.read, Files.names
    with (
        patch.object(Files, "read", lambda *given: calls.append(1) or read(*given)),
        patch.object(Files, "names", lambda *given: calls.append(1) or names(*given)),
    ):
        yield calls


def measure(folder, url, batches):
    os.environ["TTHE_HOME"] = str(folder / "home")
    total = batches + 2 * REPEATS + 2
    live = {"settle_seconds": 0}
    path = parcels.experiment(folder, url, parcels.harness(100), SIZE * total, live=live)
    experiment, ends = load_experiment(path), []
    with open_session(experiment) as session:
        fill(session, batches)
        to_do = [Pending(batches + n, "evolve") for n in range(REPEATS + 1)]
        assert not materialize(session, to_do, lambda _: ends.append(time.perf_counter()))
        # The last commit has begun to fill the next batch's caches.
        time.sleep(2)

    def launched(number):
        assert launch("evolve", total - REPEATS + number).result.success

    with counting_requests() as requests:
        launched(-1)
    return {
        "the store's reads and listings for a batch": len(requests),
        "seconds for one more batch of `tthe run`": (ends[-1] - ends[0]) / REPEATS,
        "seconds for a batch in a session of its own": timed(launched),
        "seconds for a tick of each sensor": ticks(experiment, total),
        "seconds for `tthe.load`": timed(lambda _: tthe.load(path).close(), repeats=9),
    }


def short_run(folder, url):
    """The whole process, on two batches of which the first evolves."""
    path = parcels.experiment(folder, url, parcels.harness(0), 2 * SIZE)

    def run(number):
        process = spawn_tthe("run", path, home=folder / f"home{number}")
        assert "batch 1: committed" in process.communicate()[1]

    return timed(run)


def main():
    os.environ["ANTHROPIC_API_KEY"] = "dummy"
    with tempfile.TemporaryDirectory() as place, ScriptedServer(parcels.model()) as server:
        folders = [Path(tempfile.mkdtemp(dir=place)) for _ in range(3)]
        print(f"a run of two batches: {short_run(folders[0], server.url):.1f} s", flush=True)
        few, many = measure(folders[1], server.url, 10), measure(folders[2], server.url, 1000)
    for what, seconds in few.items():
        ratio = many[what] / seconds
        print(f"{what}: {seconds:.4g} after 10 batches, {many[what]:.4g} after 1,000: {ratio:.2f}")
    print(f"load average {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
