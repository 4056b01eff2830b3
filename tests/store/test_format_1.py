"""A store that the first release wrote opens whole, and its experiments go on at no new cost.

The release comes from git history. Everything here goes through commands and documented imports.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.support.cases import sql
from tests.support.running import commits, tthe
from tests.support.scripted.agents import responder
from tests.support.scripted.server import ScriptedServer, Status, text_of, tool_call
from tthe.results import open_results

RELEASE = "faf1e83"
ROOT = Path(__file__).parents[2]
COMMANDS = """
import json, sys
from typer.testing import CliRunner
import tthe.cli
assert tthe.cli.__file__.startswith(sys.argv[1]), tthe.cli.__file__
for line in sys.stdin:
    result = CliRunner().invoke(tthe.cli.app, [*json.loads(line), "--json"], catch_exceptions=False)
    print(json.dumps([result.exit_code, result.stdout, result.stderr]), flush=True)
"""
EXPERIMENT = """
domain = "sql"
preset = "{preset}"
tasks = {{path = "{name}.json", databases = "shop.sqlite", labels = "labels.json"}}
model = {{provider = "{provider}", name = "scripted", base_url = "{url}"}}
search = {{batch_size = 2, branches = 2, rounds = 1}}
"""
STOPS_AT = "How many orders were shipped?"
# Question: the gold query, and what the solver writes without the hint.
QUERIES = {
    **sql.QUERIES,
    STOPS_AT: [f"SELECT count(*) FROM orders WHERE status = '{s}'" for s in ("S", "shipped")],
    "List each city once.": ["SELECT DISTINCT city FROM orders", "SELECT city FROM orders"],
    "What is the largest total?": ["SELECT max(total) FROM orders"] * 2,
    "List each status once.": ["SELECT DISTINCT status FROM orders", "SELECT status FROM orders"],
}


def solver(request):
    text = text_of(request)
    for question, (right, naive) in QUERIES.items():
        if question in text:
            return f"```sql\n{right if sql.HINT in text else naive}\n```"
    return "It returns a figure or a city from the orders."


def is_right(shown):
    return any(right in shown for right, _ in QUERIES.values())


def released_model(request):
    """Reads the release's prompts, which never change. It refuses to rule on one task."""
    text, tools = text_of(request), {tool["name"]: tool for tool in request["tools"]}
    if "submit_harness" in tools:
        source = sql.improve(re.search(r"````python\n(.*)\n````", text, re.DOTALL)[1] + "\n")
        return [tool_call("submit_harness", source=source, summary="It gives a hint.")]
    if "submit_verdict" in tools:
        names = tools["submit_verdict"]["input_schema"]["properties"]["winner"]["enum"]
        return [tool_call("submit_verdict", winner=names[-1], reason="It is the newest.")]
    if "submit_ruling" in tools:
        if STOPS_AT in text:
            return Status(401, "The key has expired.")
        shown = re.split(r"\n# Answer \d+\n", text.partition("\n# Where they differ")[0])[1:]
        beliefs = [0.9 if is_right(answer) else 0.1 for answer in shown]
        return [tool_call("submit_ruling", beliefs=beliefs, reason="One of them fits the data.")]
    return "It fits.\nMATCH" if "MATCH or MISMATCH" in text else solver(request)


def unpack_release(folder):
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this copy lacks the commit {RELEASE} (git fetch --unshallow)")
    subprocess.run(["tar", "x"], cwd=folder, input=archive.stdout, check=True)


def write_tasks(path, count):
    rows = [{"id": f"q{n}", "question": question} for n, question in enumerate(QUERIES)]
    path.write_text(json.dumps(rows[:count]))


def write_experiments(folder, url):
    sql.experiment(folder, "absent")
    labels = [{"id": f"q{n}", "sql": gold} for n, (gold, _) in enumerate(QUERIES.values())]
    (folder / "labels.json").write_text(json.dumps(labels))
    for name, preset, provider, count in [
        ("paper", "paper", "openai", 2),
        ("stream", "default", "anthropic", 4),
    ]:
        text = EXPERIMENT.format(name=name, preset=preset, provider=provider, url=url)
        (folder / f"{name}.toml").write_text(text)
        write_tasks(folder / f"{name}.json", count)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """`paper` is finished. `stream` has two commits, a rollback and half of a third batch."""
    release, folder = tmp_path_factory.mktemp("release"), tmp_path_factory.mktemp("work")
    unpack_release(release)
    kept = {name: os.environ[name] for name in ("PATH", "HOME", "TMPDIR") if name in os.environ}
    keys = {f"{provider}_API_KEY": "dummy-key-for-tests" for provider in ("ANTHROPIC", "OPENAI")}
    variables = {**kept, **keys, "PYTHONPATH": str(release), "TTHE_HOME": str(folder / "home")}
    command = [sys.executable, "-c", COMMANDS, str(release)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with ScriptedServer(released_model) as server:
        with subprocess.Popen(command, cwd=folder, env=variables, **pipes) as process:

            def released(*arguments, code=0):
                print(json.dumps(arguments), file=process.stdin, flush=True)
                status, document, errors = json.loads(process.stdout.readline())
                assert status == code, errors
                return json.loads(document)

            write_experiments(folder, server.url)
            runs = {name: released("run", f"{name}.toml") for name in ("paper", "stream")}
            released("rollback", "stream.toml", "--to", "seed", "--note", "Too wordy.")
            write_tasks(folder / "stream.json", len(QUERIES))
            released("run", "stream.toml", code=2)
            history = released("history", "stream.toml")
        paid = {text_of(request) for request, _ in server.usages}
        parts = {"solver": solver, "is_right": is_right}
        server.respond = responder(SimpleNamespace(**vars(sql) | parts))
        yield SimpleNamespace(folder=folder, server=server, runs=runs, history=history, paid=paid)


@pytest.fixture
def old(written, tmp_path):
    """A copy of the store as this test's own home."""
    shutil.copytree(written.folder / "home", tmp_path / "home", symlinks=True)
    written.server.requests.clear()
    return written


def stored_files(home):
    return {path: path.read_bytes() for path in (home / "store").rglob("*") if path.is_file()}


def scores(batches):
    return [(batch["scores"]["seed"], batch["scores"]["transductive"]) for batch in batches]


def test_it_is_audited_shown_reported_and_exported(old, tmp_path):
    for name, run in old.runs.items():
        audit = tthe("audit", name)
        assert (audit["problems"], audit["batches"]) == ([], len(run["batches"]))
        assert tthe("show", name)["scores"] == run["scores"]
        assert tthe("show", name, "--batch", 0) and tthe("show", name, "--task", "q1")
        assert sql.HINT in tthe("diff", name, "seed", 0)["diff"]
        assert tthe("report", name, "--out", tmp_path / f"{name}.html")["bytes"]
    history = tthe("history", "stream")
    assert history["in_service"] == old.history["in_service"]
    assert [decision["note"] for decision in history["decisions"]] == ["Too wordy."]
    assert sql.HINT not in tthe("export", "stream")["source"]
    assert sql.HINT in tthe("export", "paper")["source"]
    results = open_results("stream")
    assert all(results[name] is not None for name in results) and len(results["beliefs"])
    assert results.sql("FROM scores WHERE kind = 'seed' ORDER BY batch").score.tolist() == [0.5, 0]
    assert old.server.requests == []


def test_a_finished_experiment_runs_again_for_nothing(old):
    again = tthe("run", old.folder / "paper.toml")
    assert old.server.requests == []
    assert commits(again) == commits(old.runs["paper"])
    assert again["scores"] == old.runs["paper"]["scores"]


def test_an_unfinished_experiment_goes_on_and_sends_no_request_again(old, tmp_path):
    before, files = old.runs["stream"], stored_files(tmp_path / "home")
    after = tthe("run", old.folder / "stream.toml")
    sent = [text_of(request) for request in old.server.requests]
    assert not old.server.probes
    assert sent and [text for text in sent if text in old.paid] == []
    assert commits(after)[:2] == commits(before)
    assert scores(after["batches"][:2]) == scores(before["batches"])
    # The third batch starts from the rollback. Its seed repeats rows, which sets of rows allow.
    assert after["batches"][2]["incoming"] == old.history["in_service"]
    assert [seed for seed, _ in scores(after["batches"][2:])] == [0.5, 1]
    assert files.items() <= stored_files(tmp_path / "home").items()
    assert tthe("audit", "stream")["problems"] == []
    assert tthe("report", "stream", "--out", tmp_path / "stream.html")["bytes"]
