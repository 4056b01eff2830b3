"""The domain under the conformance suite, and a run on each engine."""

import json

import pytest

from tests.support.homes import contents
from tests.support.running import evolve, write_experiment
from tests.support.scripted.server import ScriptedServer, text_of
from tthe.domains.conformance import check

NO_ENDPOINT = "http://127.0.0.1:1"
OSLO = "SELECT name FROM customers WHERE city = 'Oslo'"
PRYING = """
import os

def solve(task, ctx):
    seen = [dict(os.environ), ctx.schema()]
    for query in ["SELECT * FROM pg_settings", "SELECT * FROM pg_stat_activity", "SELECT nope"]:
        seen.append(ctx.sql(query, max_rows=1000))
    return ctx.extract_code(ctx.llm(f"{seen}\\n{task.prompt}"))
"""


def experiment(folder, place, url, **more):
    (folder / "tasks.csv").write_text(f"question;sql\nWho lives in Oslo?;{OSLO}\n")
    tasks = {"path": "tasks.csv", "databases": place}
    return write_experiment(folder, {"domain": "sql", "tasks": tasks}, url, **more)


@pytest.mark.parametrize("engine", ["sqlite", "duckdb", "postgres"])
def test_the_domain_conforms(engine, request, tmp_path):
    path = experiment(tmp_path, request.getfixturevalue(f"{engine}_shop"), NO_ENDPOINT)
    assert [finding for finding in check(path) if not finding.passed] == []


def test_a_postgres_password_reaches_no_request_and_no_file(postgres_shop, tmp_path):
    (tmp_path / "prying.py").write_text(PRYING)
    with ScriptedServer(lambda request: f"```sql\n{OSLO}\n```") as server:
        more = {"harness": "prying.py", "search": {"rounds": 0}}
        summary = evolve(experiment(tmp_path, postgres_shop, server.url, **more))
    assert summary.scores["seed"] == 1
    assert any("PostgreSQL database" in text_of(request) for request in server.requests)
    stored = b"".join(contents(tmp_path).values())
    assert b"statement_timeout" in stored
    assert b"test-password" not in stored + json.dumps(server.requests).encode()
