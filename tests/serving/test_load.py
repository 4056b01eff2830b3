"""`tthe.load`, as a program in production uses it."""

import asyncio
import sqlite3
import subprocess
import sys
import threading
from contextlib import ExitStack, closing

import psutil
import pytest

import tthe
from tests.serving.support import CANCELLED, NAIVE, RIGHT
from tests.support import running
from tests.support.cases import sql, text
from tests.support.homes import ledger_open
from tests.support.scripted.server import Status, text_of
from tthe.domains.sql.domain import SqlDomain
from tthe.domains.text.domain import TextDomain
from tthe.errors import BadInput, BudgetSpent, Outage
from tthe.pipelines.ui import register_partitions
from tthe.serving import sources
from tthe.util.concurrency import spawn


def load(path, source="", **options):
    (path.parent / "own.py").write_text(
        source or "def solve(task, ctx):\n    return ctx.llm(task.prompt)\n"
    )
    return tthe.load(path, path.parent / "own.py", **options)


def test_an_agent_follows_the_service_and_outlives_the_budget(shop, server, tmp_path):
    path = shop()
    evolved = running.evolve(path).in_service
    (tmp_path / "tasks.json").unlink()
    home = tmp_path / "home"

    with ledger_open(home), ExitStack() as loaded:
        kept = set(home.rglob("*"))
        agent = loaded.enter_context(tthe.load(path, settings={"budget.tokens": 0}))
        sent = len(server.requests)
        first, second = agent.solve(CANCELLED), agent.solve(CANCELLED)
        assert (first.ok, str(first), first.harness) == (True, RIGHT, evolved)
        assert second.tokens > 0
        assert len(server.requests) == sent + 2
        assert set(home.rglob("*")) == kept

        running.tthe("rollback", path, "--to", "seed")
        assert agent.solve(CANCELLED).answer == NAIVE


def test_an_agent_sees_later_commits(shop):
    path = shop(tasks={"ids": "ids.txt"})
    path.with_name("ids.txt").write_text("q0")
    running.evolve(path)
    with tthe.load(path) as agent:
        assert agent.solve(CANCELLED).answer == NAIVE
        path.with_name("ids.txt").write_text("q0\nq1\nq2\nq3")
        running.evolve(path)
        assert agent.solve(CANCELLED).answer == RIGHT


def test_an_export_needs_no_store_and_no_dagster(shop, tmp_path):
    path, file = shop(), tmp_path / "evolved.py"
    running.evolve(path)
    committed = running.tthe("export", path, "--out", file)["harness"]
    script = f"""
import sys, tthe
result = tthe.load({str(path)!r}, {str(file)!r}).solve({CANCELLED!r})
print(result.answer, result.harness, "dagster" in sys.modules, sep="\\n")"""
    (tmp_path / "home").rename(tmp_path / "gone")

    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)

    assert (done.stdout.splitlines(), done.stderr) == ([RIGHT, committed, "False"], "")
    assert not (tmp_path / "home").exists()


def test_tools_see_the_database_as_it_is_now(shop, tmp_path):
    source = "def solve(task, ctx):\n    return ctx.schema() + str(ctx.sql(task.prompt).rows)\n"
    with load(shop(), source) as agent:
        assert agent.solve("SELECT count(*) FROM orders").trace.answer.endswith("[[4]]")
        with closing(sqlite3.connect(tmp_path / "shop.sqlite")) as database:
            database.executescript("DELETE FROM orders WHERE id = 1; CREATE TABLE refunds (id);")
        answer = agent.solve("SELECT count(*) FROM orders").trace.answer
    assert answer.endswith("[[3]]")
    assert "refunds" in answer


def test_the_harness_is_sandboxed_and_its_failure_is_a_status(shop, tmp_path):
    with load(shop(), "def solve(task, ctx):\n    return open(task.prompt).read()\n") as agent:
        result = agent.solve(str(tmp_path / "tasks.json"))
    assert (result.ok, result.status, result.answer) == (False, "crashed", "")


@pytest.mark.parametrize(
    "reply", ["I cannot tell.", "DELETE FROM orders", " ", Status(400, "prompt is too long")]
)
def test_only_an_answer_that_works_is_ok(shop, server, reply):
    server.respond = lambda request: reply if CANCELLED in text_of(request) else "OK"
    with load(shop(), SqlDomain.seed_harness, settings={"model.retry_seconds": 20}) as agent:
        result = agent.solve(CANCELLED)
    assert (result.ok, result.answer) == (False, "")
    assert result.detail


def test_an_agent_can_be_given_a_budget(shop, server):
    with load(shop(), budget=1) as agent, pytest.raises(BudgetSpent, match="agent's `budget`"):
        agent.solve(CANCELLED)
    assert not server.requests


def test_an_agent_takes_a_conversation(tmp_path, server):
    server.respond = text.solver
    path = running.write_experiment(tmp_path, text.experiment(tmp_path, "absent"), server.url)
    turns = ["Hello.", "How can I help?", "I was charged twice this month."]
    roles = ["user", "assistant", "user"]
    with load(path, TextDomain.seed_harness) as agent:
        result = agent.solve([{"role": r, "content": t} for r, t in zip(roles, turns, strict=True)])
    assert result.answer == "billing"
    assert [message["role"] for message in server.requests[0]["messages"]] == roles


def test_load_waits_for_a_watch_that_is_starting(shop, monkeypatch):
    monkeypatch.setattr(sources, "NOTICE_SECONDS", 0)
    path = shop()

    def register_late(experiments, home, notify):
        loading = spawn(lambda: tthe.load(path))
        with pytest.raises(TimeoutError):
            loading.result(0.3)
        register_partitions(experiments, home)
        with loading.result(60) as agent:
            raise BadInput(agent.solve(CANCELLED).answer)

    monkeypatch.setattr("tthe.pipelines.watch.prepare_watch", register_late)
    assert running.tthe("watch", path, code=2)["error"] == NAIVE


def test_many_solves_wait_on_the_model_at_once(shop, server):
    together = threading.Barrier(12, timeout=60)

    def echo(request):
        together.wait()
        return text_of(request)

    async def ask():
        async with load(shop()) as agent:
            return await asyncio.gather(*(agent.asolve(f"SELECT {n}") for n in range(12)))

    server.respond = echo
    assert list(map(str, asyncio.run(ask()))) == [f"SELECT {n}" for n in range(12)]


def test_closing_lets_a_solve_finish_and_leaves_no_process(shop, server):
    asked, reply = threading.Event(), threading.Event()
    server.respond = lambda request: (asked.set(), reply.wait(60), "SELECT 1")[-1]
    before = set(psutil.Process().children())
    agent = load(shop())
    solving = spawn(lambda: agent.solve("slow"))
    asked.wait(60)

    closed = spawn(agent.close)
    with pytest.raises(TimeoutError):
        closed.result(0.2)
    reply.set()
    closed.result()

    assert solving.result().answer == "SELECT 1"
    assert set(psutil.Process().children()) <= before
    with pytest.raises(BadInput, match="closed"):
        agent.solve("more")


def test_an_outage_is_raised_and_the_agent_goes_on(shop, server):
    with load(shop(), settings={"model.retry_seconds": 0}) as agent:
        server.respond, server.answers_probes = lambda request: Status(503), False
        for call in (agent.check, lambda: agent.solve(CANCELLED)):
            with pytest.raises(Outage):
                call()
        server.respond = sql.solver
        assert RIGHT in agent.solve(CANCELLED, hint=sql.HINT).trace.answer


def test_bad_calls_name_their_cause(shop, tmp_path, monkeypatch):
    path = shop()
    monkeypatch.setattr(sources, "NOTICE_SECONDS", 0)
    with pytest.raises(BadInput, match="There is no store"):
        tthe.load(path)
    with pytest.raises(BadInput, match="defines no `solve"):
        load(path, "x = 1")
    with pytest.raises(BadInput, match="comes first"):
        tthe.load(tmp_path / "own.py")
    with load(path) as agent:
        for prompt, columns, cause in [
            (" ", {}, "has no prompt"),
            ({"a": 1}, {}, "must be text"),
            ("a", {"gold": RIGHT}, "no `gold`. It may have: db_id, hint, id"),
        ]:
            with pytest.raises(BadInput, match=cause):
                agent.solve(prompt, **columns)
