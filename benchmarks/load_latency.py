"""How long `tthe.load` takes, and what a solve adds to the model's and the database's time.

python -m benchmarks.load_latency
"""

import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median, quantiles
from timeit import timeit

import tthe
from tests.support.cases import sql
from tests.support.running import evolve, write_experiment
from tests.support.scripted.agents import responder
from tests.support.scripted.server import ScriptedServer
from tthe.home import Home
from tthe.runs.history import add_commit, current_links, head_of
from tthe.store.store import Store

QUESTION = "Which city has a cancelled order?"
SOLVES = 100
STARTS = 5
FRESH = f"""
import json, sys, time
start = time.perf_counter()
import tthe
with tthe.load(sys.argv[1]) as agent:
    loaded, cpu = time.perf_counter(), time.thread_time()
    assert agent.solve({QUESTION!r}).ok
    print(json.dumps([loaded - start, cpu, time.perf_counter() - start]))
"""
SDK_ALONE = (
    "import time; start = time.perf_counter(); import anthropic; print(time.perf_counter() - start)"
)


def fresh(program: str, *arguments: Path) -> list[float]:
    return json.loads(subprocess.check_output([sys.executable, "-c", program, *arguments]))


def measure_load(path: Path) -> None:
    runs = [(*fresh(FRESH, path), fresh(SDK_ALONE)) for _ in range(STARTS)]
    load, cpu, first, sdk = map(median, zip(*runs, strict=True))
    print(f"import and load: {load:.2f} s ({cpu:.2f} s of CPU), target 1.5 s")
    print(f"  {load / sdk:.2f} times `import anthropic` ({sdk:.2f} s)")
    print(f"  until the first answer, which waits for the SDK and the sandbox: {first:.2f} s")


def measure_solve(path: Path, server: ScriptedServer) -> None:
    """Against the same request through the bare SDK, and the same query through bare sqlite3."""
    import anthropic

    client = anthropic.Anthropic(base_url=server.url)
    ours, bare = [], []
    with (
        tthe.load(path) as agent,
        closing(sqlite3.connect(path.parent / "shop.sqlite")) as database,
    ):
        query = agent.solve(QUESTION).answer
        request = {key: server.requests[-1][key] for key in ("model", "system", "messages")}
        for _ in range(SOLVES):
            sent, start = len(server.requests), time.perf_counter()
            assert agent.solve(QUESTION).answer == query
            middle = time.perf_counter()
            client.messages.create(max_tokens=100, **request)
            database.execute(query).fetchall()
            ours.append(middle - start)
            bare.append(time.perf_counter() - middle)
            assert len(server.requests) == sent + 2
    added = [1000 * (a - b) for a, b in zip(ours, bare, strict=True)]
    print(f"a solve adds {median(added):.1f} ms (90th percentile {quantiles(added, n=10)[-1]:.1f})")
    print(f"  {median(ours) / median(bare):.1f} times an instant model and query; target 50 ms")


def measure_growth(path: Path) -> None:
    """The stream's last commit, repeated: loading reads nothing else of a batch."""
    store, costs = Store(Home.from_environment().store), []
    last = current_links(store, "trial")[-1].commit
    kept = last.model_copy(update={"incoming": last.committed})
    for batches in (10, 1000):
        for batch in range(head_of(store, "trial").batches, batches):
            add_commit(store.partition("trial", batch), kept)
        assert head_of(store, "trial").batches == batches
        cpu = median(fresh(FRESH, path)[1] for _ in range(STARTS))
        with tthe.load(path) as agent:
            lookup = timeit(lambda: agent.harness, number=SOLVES, timer=time.thread_time) / SOLVES
        costs.append(cpu)
        print(f"{batches} batches: load {cpu:.2f} s of CPU, and {1000 * lookup:.1f} ms a solve")
    print(f"  load grows {costs[1] / costs[0]:.2f} times; target 1.2")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, ScriptedServer(responder(sql)) as scripted:
        os.environ.update(TTHE_HOME=f"{scratch}/home", ANTHROPIC_API_KEY="dummy-key-for-tests")
        table = sql.experiment(Path(scratch), "absent")
        experiment = write_experiment(Path(scratch), table, scripted.url)
        evolve(experiment)
        measure_load(experiment)
        measure_solve(experiment, scripted)
        measure_growth(experiment)
    print(f"Load average: {os.getloadavg()[0]:.1f}")
