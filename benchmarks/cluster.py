"""A study across workers, on real PostgreSQL, Redis and SeaweedFS servers that it starts itself.

    python -m benchmarks.cluster [speed] [faults] [ui] [requests]

Needs tthe[cluster], and `redis-server`, `weed` and PostgreSQL's server. The model is scripted,
so the study's scores say nothing about accuracy.
"""

import os
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

from tests.support import servers
from tests.support.cluster import (
    Stall,
    document,
    finished,
    leaks,
    new_cluster,
    started,
    study_commits,
    tally,
)
from tests.support.quiz import model, write_quiz
from tests.support.running import command
from tests.support.scripted.agents import role_of
from tests.support.scripted.server import ScriptedServer
from tests.support.ui import (
    RUNS,
    browser_page,
    click_backfill,
    dagster_ui,
    free_ports,
    graphql,
    until,
)

STUDY = ("--seeds", 4, "--controls", "vote-executions")
BATCHES = 2
CONCURRENCY = 4
CALL_SECONDS, AGENT_SECONDS = 0.5, 6.0
LONG_STREAM = 30


class Bench:
    def __init__(self, folder, stack):
        self.folder, self.tasks, self.passed = folder, folder / "tasks", True
        (self.metrics,) = free_ports(1)
        self.servers = [
            stack.enter_context(server)
            for server in (
                servers.postgres(),
                servers.redis(folder),
                servers.s3(folder, metricsPort=self.metrics, metricsIp="127.0.0.1"),
            )
        ]
        os.environ.update(self.servers[-1], ANTHROPIC_API_KEY="dummy-key-for-tests")
        self.pace, self.respond = 0, model(overfits=True)
        self.model = stack.enter_context(ScriptedServer(self._answer))
        self.tasks.mkdir()
        limit = {"concurrency": CONCURRENCY}
        self.path = write_quiz(self.tasks, self.model.url, 2 * BATCHES, model=limit)
        self.hidden = servers.hiding(self.tasks)
        self.check("workers cannot see the tasks' folder", self.hidden)
        self.result = finished(folder / "local", {}, "study", self.path, *STUDY)
        self.commits = study_commits(folder / "local/store")
        self.sent = tally(self.model.requests)
        distinct = {commit["committed"] for run in self.commits.values() for commit in run}
        print(f"local: {self.sent.total()} requests, {len(distinct)} distinct commits")

    def _answer(self, request):
        is_agent = role_of(request) in ("proposer", "adjudicator")
        time.sleep(self.pace * (AGENT_SECONDS if is_agent else CALL_SECONDS))
        return self.respond(request)

    def check(self, claim, passed):
        self.passed &= bool(passed)
        print("ok    " if passed else "FAILED", claim, flush=True)

    @contextmanager
    def cluster(self, name, count, pace=0):
        self.variables = new_cluster(name, *self.servers)
        self.homes = [self.folder / f"{name}-worker{n}" for n in range(count)]
        self.home, self.pace, self.respond = self.folder / name, pace, model(overfits=True)
        self.model.requests.clear()
        self.model.peak = 0
        with servers.workers(self.homes, self.variables, self.hidden) as processes:
            yield processes

    def study(self, *more):
        return started(self.home, self.variables, "study", self.path, *STUDY, *more)

    def compare(self, label, result, lost=0, limit=CONCURRENCY):
        """`lost` requests may have been in flight when a process was ended."""
        sent, commits = tally(self.model.requests), study_commits(self.variables["TTHE_STORE"])
        again, peak = (sent - self.sent).total(), self.model.peak
        self.check(f"{label}: the local run's commits", commits == self.commits)
        self.check(f"{label}: the local run's summary", result == self.result)
        self.check(f"{label}: its requests, {again} twice", again <= lost and sent >= self.sent)
        self.check(f"{label}: at most {peak} in flight", peak <= limit + lost)

    def s3_requests(self):
        return servers.s3_requests(self.metrics)


def speed(bench):
    # One run alone can fill the other checks' limit, which would leave a second worker waiting.
    seconds, limit = {}, 8 * CONCURRENCY
    for count in (1, 2):
        with bench.cluster(f"speed{count}", count, pace=1):
            start = time.monotonic()
            with bench.study("--set", f"model.concurrency={limit}") as study:
                result = document(study)
            seconds[count] = time.monotonic() - start
        label = f"{count} worker{'s' * (count > 1)}"
        print(f"{label}: {seconds[count]:.1f} s, load {os.getloadavg()[0]:.1f}")
        bench.compare(label, result, limit=limit)
    ratio = seconds[1] / seconds[2]
    bench.check(f"two workers are {ratio:.2f} times as fast as one", ratio >= 1.7)


def faults(bench):
    with bench.cluster("killed", 2, pace=0.2) as (first, _), bench.study() as study:
        # Halfway, and while its run waits for the model.
        until(lambda: len(bench.model.requests) >= bench.sent.total() / 2 and _asking(bench, first))
        first.kill()
        result = document(study)
        bench.compare("a worker killed", result, lost=CONCURRENCY)
        found = leaks(bench.variables, bench.home, *bench.homes)
        bench.check(f"no password in a home, a log, the bucket or the history {found}", not found)
    with bench.cluster("stopped", 2):
        _stopped_and_resumed(bench)


def _asking(bench, worker):
    forks = psutil.Process(worker.pid).children()
    ports = [link.raddr.port for fork in forks for link in fork.net_connections() if link.raddr]
    return bench.model.server_port in ports


def _stopped_and_resumed(bench):
    budget = sum(arm["tokens"] for arm in bench.result["arms"]) // 4
    with bench.study("--set", f"budget.tokens={budget}") as study:
        used = len(bench.model.usages)
        error = document(study, code=3)["error"]
    paid = sum(sum(usage.values()) for _, usage in bench.model.usages[used:])
    bench.check(f"paid {paid:,} of a budget of {budget:,}: {error}", 0 < paid <= budget)
    for ending, code in ((signal.SIGTERM, 3), (signal.SIGKILL, -signal.SIGKILL)):
        stall = bench.respond = Stall(model(overfits=True))
        stall.arm(1)
        with bench.study() as study:
            assert stall.reached.wait(300)
            study.send_signal(ending)
            bench.check(f"the command ends on {ending.name}", study.wait() == code)
        stall.released.set()
    with bench.study() as study:
        bench.compare("resumed three times", document(study), lost=CONCURRENCY)


def ui(bench):
    with bench.cluster("ui", 2):
        with bench.study("--register") as study:
            experiments = document(study)["experiments"]
        own = {**os.environ, **bench.variables, "TTHE_HOME": str(bench.folder / "ui-home")}
        with dagster_ui(command("ui"), bench.folder / "ui.log", env=own) as url:
            with browser_page() as page:
                click_backfill(page, url, "study", len(experiments) * BATCHES)
            with bench.study() as study:
                bench.compare("by a backfill", document(study))
            runs = Counter(run["status"] for run in graphql(url, RUNS)["runsOrError"]["results"])
        bench.check(f"the UI shows {dict(runs)}", runs == {"SUCCESS": len(experiments) * BATCHES})


def requests(bench):
    """What the S3 server counts, early and late in a long stream."""
    (folder := bench.tasks / "long").mkdir()
    path, marks = write_quiz(folder, bench.model.url, 2 * LONG_STREAM), []
    with bench.cluster("long", 1):
        bench.respond, arguments = model(), ("--seeds", 1, "--controls", "vote-executions")
        with started(bench.home, bench.variables, "study", path, *arguments) as study:
            marks = [bench.s3_requests() for line in study.stderr if "has ended" in line]
        bench.check(f"{LONG_STREAM} batches ran", study.returncode == 0)
    for batch in (2, LONG_STREAM - 1):
        print(f"S3 requests of batch {batch}: {dict(marks[batch] - marks[batch - 1])}")
    run, page = ("--set", "name=trial.seed0"), bench.folder / "report.html"
    for arguments in (("report", path, "--out", page), ("audit", path, *run), ("show", path)):
        before, start = bench.s3_requests(), time.monotonic()
        finished(bench.home, bench.variables, *arguments)
        counts = dict(bench.s3_requests() - before)
        print(f"tthe {arguments[0]}: {counts} in {time.monotonic() - start:.1f} s", flush=True)


def main():
    parts = {part.__name__: part for part in (speed, faults, ui, requests)}
    with ExitStack() as stack:
        bench = Bench(Path(stack.enter_context(tempfile.TemporaryDirectory())), stack)
        for name in sys.argv[1:] or parts:
            parts[name](bench)
    return not bench.passed


if __name__ == "__main__":
    sys.exit(main())
