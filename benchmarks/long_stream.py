"""The first batches of a stream of 100,000 tasks, against those of a short one.

python -m benchmarks.long_stream
"""

import json
import os
import tempfile
import time
from pathlib import Path

import psutil

from tests.support.cases import sql
from tests.support.running import spawn_tthe, write_experiment
from tests.support.scripted.agents import responder
from tests.support.scripted.server import ScriptedServer

BATCHES = 12


def slowly(respond):
    return lambda request: time.sleep(0.2) or respond(request)


def measure(count: int) -> str:
    with tempfile.TemporaryDirectory() as place, ScriptedServer(slowly(responder(sql))) as server:
        folder = Path(place)
        table, known = sql.experiment(folder, "true"), list(sql.QUERIES.items())
        rows = [
            {"id": n, "question": f"{known[n % 4][0]} ({n})", "sql": known[n % 4][1][0]}
            for n in range(count)
        ]
        (folder / "tasks.json").write_text(json.dumps(rows))
        path = write_experiment(folder, table, server.url, search={"batch_size": 10})
        start, commits = time.perf_counter(), []
        process = spawn_tthe("run", path, home=folder / "home")
        while len(commits) < BATCHES:
            line = process.stderr.readline()
            assert line, "the run ended"
            commits += [time.perf_counter() - start] * ("committed" in line)
        megabytes = psutil.Process(process.pid).memory_info().rss / 2**20
        process.terminate()
        process.communicate()
        scored = len(list(folder.glob("home/store/gold/gold_scores/*/*")))
    pace = (commits[-1] - commits[0]) / (BATCHES - 1)
    times = f"first commit {commits[0]:.1f} s, then {pace:.1f} s a batch"
    return f"{times}; {scored} of {BATCHES} scored by then; {megabytes:.0f} MB"


if __name__ == "__main__":
    os.environ["ANTHROPIC_API_KEY"] = "dummy"
    for tasks in (200, 100_000):
        print(f"{tasks:,} tasks: {measure(tasks)}", flush=True)
