"""25 tasks in three files, with the daemon killed in between. Then labels arrive.

    python -m benchmarks.live_daemon [--ui]

The model is scripted, so the scores say nothing about accuracy.
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.cases import sql
from tests.support.running import command, write_experiment
from tests.support.scripted.agents import parent_source, responder, submit
from tests.support.scripted.server import ScriptedServer
from tests.support.ui import free_ports, until
from tthe.home import Home
from tthe.report.audit import audit
from tthe.runs.history import links
from tthe.runs.registration import read_stream
from tthe.scoring.summary import summarize
from tthe.store.store import Store

NAME = "trial"
PATIENCE_SECONDS = 1500
QUESTIONS = list(sql.QUERIES)
IDS = [f"t{number:02}" for number in range(25)]


def drop(folder: Path, name: str, ids: list[str]) -> None:
    rows = "".join(f"{key},{QUESTIONS[int(key[1:]) % 4]} ({key})\n" for key in ids)
    (folder / "inbox" / name).write_text(f"id,question\n{rows}")


def answered(folder: Path) -> Counter[str]:
    lines = (
        line for file in folder.glob("outbox/*.jsonl") for line in file.read_text().splitlines()
    )
    return Counter(json.loads(line)["task_id"] for line in lines)


def wait_for(what: str, condition: Callable[[], object]) -> None:
    start = time.monotonic()
    until(condition, PATIENCE_SECONDS)
    print(f"{time.monotonic() - start:6.1f} s  {what}", flush=True)


@contextmanager
def daemon(path: Path, ending: signal.Signals) -> Iterator[None]:
    """`tthe watch`. SIGKILL reaches all of its processes, as a power cut would."""
    ui = ["--port", *free_ports(1)] if "--ui" in sys.argv else ["--no-ui"]
    with (path.parent / "daemon.log").open("a") as log:
        process = subprocess.Popen(command("watch", path, *ui), stdout=log, stderr=log)
    try:
        yield
    except BaseException:
        print((path.parent / "daemon.log").read_text()[-8000:])
        raise
    finally:
        children = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(ending)
        with suppress(subprocess.TimeoutExpired):
            process.wait(60)
        process.kill()
        for child in children:
            with suppress(psutil.NoSuchProcess):
                child.kill()


def check(folder: Path) -> None:
    proposing, restarted = threading.Event(), threading.Event()

    def proposer(request: dict[str, object]) -> object:
        proposing.set()
        restarted.wait()
        return submit(sql.improve(parent_source(request)))

    table = sql.experiment(folder, "absent")
    (folder / "tasks.json").write_text("[]")
    (folder / "inbox").mkdir()
    store = Store(Home.from_environment().store)
    with ScriptedServer(responder(sql, proposer=proposer)) as server:
        more = {"tasks": {"labels": "labels.jsonl"}, "live": {"wait_seconds": 2}}
        more |= {"search": {"batch_size": 10, "branches": 1}, "judge": {"recheck": 0}}
        path = write_experiment(folder, table, server.url, **more)
        drop(folder, "a.csv", IDS[:10])
        with daemon(path, signal.SIGKILL):
            wait_for("the first batch is answered", lambda: answered(folder))
            drop(folder, "b.csv", IDS[10:20])
            wait_for("its evolution has begun, and is held", proposing.is_set)
            wait_for("20 tasks are answered meanwhile", lambda: len(answered(folder)) == 20)
        restarted.set()
        drop(folder, "c.csv", IDS[20:])
        drop(folder, "a again.csv", IDS[:10])
        (folder / "inbox" / "bad.jsonl").write_text('{"id": "x", "question": "How m')
        with daemon(path, signal.SIGINT):
            wait_for("after a restart, all are answered", lambda: len(answered(folder)) == 25)
            batches = len(read_stream(store, NAME))
            wait_for(f"{batches} commits", lambda: len(list(links(store, NAME))) == batches)
            commits, sent = [link.commit for link in links(store, NAME)], len(server.requests)
            assert summarize(store, NAME).scored_tasks == 0
            gold = [sql.QUERIES[QUESTIONS[number % 4]][0] for number in range(25)]
            rows = (json.dumps({"id": i, "sql": query}) for i, query in zip(IDS, gold, strict=True))
            (folder / "labels.jsonl").write_text("\n".join(rows))
            wait_for("late labels are scored", lambda: summarize(store, NAME).scored_tasks == 25)
        assert answered(folder) == Counter(IDS), "a task was lost, or answered twice"
        assert [link.commit for link in links(store, NAME)] == commits, "a commit changed"
        assert len(server.requests) == sent, "scoring called the model"
        assert audit(store, NAME) == (batches, [])
        assert (folder / "inbox" / "bad.jsonl.problems.txt").exists()
    summary = summarize(store, NAME)
    print(
        f"Each of 25 tasks was answered once, in batches of {[b.tasks for b in summary.batches]}."
    )
    print(f"Labels changed no commit. Scores: {summary.scores}, served {summary.served_score}.")
    print(f"Load average: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(TTHE_HOME=f"{scratch}/home", ANTHROPIC_API_KEY="dummy-key-for-tests")
        check(Path(scratch))
