"""What is exported answers as it did in tthe."""

import ast
import json
import os
import sqlite3
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import closing
from pathlib import Path

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tthe as library
from tests.serving.support import CANCELLED, NAIVE, RIGHT, in_a_fresh_environment
from tests.support.cases import sql, text
from tests.support.own_agent import write_files
from tests.support.running import tthe, write_experiment
from tests.support.scripted.agents import tool_results
from tests.support.scripted.dialects import Dialect, OpenAIReasoning
from tests.support.scripted.server import Status, text_of, tool_call
from tthe.errors import BadInput
from tthe.experiment_file import load_experiment
from tthe.harness.files import Harness
from tthe.runs.registration import register
from tthe.runs.session import open_session
from tthe.serving.patches import patch
from tthe.util.attachments import MARK, attached, detached

TEXTS = st.lists(
    st.sampled_from(["a", "é", "\n", "\r\n", "\r", "\x0c", "\u2028", '"', "-- ", MARK])
)
NAMES = st.sampled_from(["a.py", "my prompt.md", "sub/é.txt"])
FILES = st.dictionaries(NAMES, TEXTS.map("".join))
EXAMPLE = {"task_id": "x", "group": None, "prompt": "Which city has most?", "answer": "SELECT 7"}
WITH_EVERYTHING = {
    "harness.py": """
from helper import LOOK

def solve(task, ctx):
    shown = [e.answer for e in ctx.examples(1)]
    system = "\\n".join([ctx.notes, ctx.rules, *shown, ctx.schema(["Orders"])])
    messages = [{"role": "user", "content": task.prompt}]
    reply = ctx.chat(messages, system, [LOOK], temperature=0)
    [call] = reply.tool_calls
    found = [ctx.sql(call.input["query"], 1), ctx.sql("DELETE FROM orders").error is None]
    result = {"type": "tool_result", "tool_use_id": call.id, "content": repr(found)}
    messages += [reply.message, {"role": "user", "content": [result]}]
    return ctx.extract_code(ctx.chat(messages, system, [LOOK]).text)
""",
    "helper.py": 'LOOK = {"name": "look", "input_schema": {"type": "object"}}\n',
    "notes.md": f"{sql.HINT}\n",
    "examples.jsonl": json.dumps(EXAMPLE) + "\n",
}


def registered(path):
    with open_session(load_experiment(path)) as session:
        register(session, [])
    return path


def looks_first(request):
    if not tool_results(request):
        return [tool_call("look", query="SELECT city, total FROM orders ORDER BY id")]
    return sql.solver(request)


@pytest.fixture
def rich(shop, server, tmp_path):
    """Writes an experiment whose harness has a second module, notes and examples."""
    server.respond = looks_first
    Harness(WITH_EVERYTHING).write(tmp_path / "seed")
    (tmp_path / "rules.md").write_text("Totals include tax.")
    return lambda **more: registered(shop(harness="seed", rules="rules.md", **more))


def without_tthe(folder, prompt):
    """Without `site`, the libraries are there and the link to this checkout is not."""
    program = f"import sys, runtime; print(runtime.solve({prompt!r}))"
    program += "; assert 'tthe' not in sys.modules"
    variables = {**os.environ, "PYTHONPATH": sysconfig.get_path("purelib")}
    command = [sys.executable, "-S", "-c", program]
    return subprocess.check_output(command, cwd=folder, env=variables, text=True).strip()


@given(TEXTS.map("".join), FILES)
def test_attached_files_come_back_whole_and_stay_comments(source, files):
    assert detached(attached(source, files)) == (source, files)
    assert detached(attached("x = 1", files).replace("\n", "\r\n"))[1] == files
    assert ast.dump(ast.parse(attached("x = 1", files))) == ast.dump(ast.parse("x = 1"))


@pytest.mark.parametrize("line", ['# file "../up.py"', "print(1)", "# 7"])
def test_damaged_attachments_are_refused(line):
    with pytest.raises(BadInput, match="damaged"):
        detached(attached("x = 1", {"notes.md": "a"}) + line)


@settings(max_examples=25)
@given(FILES.map(lambda f: {k: v for k, v in f.items() if v}), FILES, st.booleans())
def test_git_applies_a_patch_inside_a_repository_or_outside(before, after, in_repository):
    after = {name: content or "\n" for name, content in after.items()}
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "agent")).mkdir()
        Harness(before).write(folder)
        if in_repository:
            subprocess.run(["git", "init", "-q", scratch], check=True)
        if change := patch(before, after):
            subprocess.run(["git", "apply"], input=change.encode(), cwd=folder, check=True)
        files = (file for file in folder.rglob("*") if file.is_file())
        assert {str(f.relative_to(folder)): f.read_bytes().decode() for f in files} == after


@pytest.mark.parametrize("out", ["evolved.py", "evolved"])
def test_notes_and_examples_travel_in_a_file_or_a_folder(rich, server, tmp_path, out):
    path = rich()
    key = tthe("export", path, "--out", tmp_path / out)["harness"]

    with library.load(path, tmp_path / out) as agent:
        result = agent.solve(CANCELLED)

    assert (tmp_path / out).is_dir() == (out == "evolved")
    assert (result.answer, result.harness) == (RIGHT, key)
    assert EXAMPLE["answer"] in server.requests[0]["system"]
    assert tthe("solve", path, "--harness", tmp_path / out)["harness"] == key
    assert Harness.read(tmp_path / out).files.keys() == WITH_EVERYTHING.keys()


@pytest.mark.parametrize(
    ("model", "engine"),
    [
        ({"provider": "anthropic"}, "sqlite"),
        ({"provider": "openai"}, "duckdb"),
        ({"provider": "openai", "api": "responses"}, "sqlite"),
    ],
)
def test_a_standalone_harness_asks_what_it_asked_in_tthe(rich, server, tmp_path, model, engine):
    with duckdb.connect(tmp_path / "shop.duckdb") as database:
        database.execute(sql.SCRIPT)
    path = rich(model=model, tasks={"databases": f"shop.{engine}"})
    with library.load(path) as agent:
        assert agent.solve(CANCELLED).answer == RIGHT
    tthe("export", path, "--standalone", "--out", tmp_path / "out")

    assert without_tthe(tmp_path / "out", CANCELLED) == RIGHT

    asked = list(map(text_of, server.requests))
    assert asked[2:] == asked[:2]
    assert "'row_count': 4, 'truncated': True" in asked[-1]
    assert len((tmp_path / "out" / "runtime.py").read_text().splitlines()) < 1200
    with closing(sqlite3.connect(tmp_path / "shop.sqlite")) as database:
        assert database.execute("SELECT count(*) FROM orders").fetchone() == (4,)


def test_a_standalone_harness_asks_for_less_where_tthe_would(rich, server, tmp_path):
    def respond(request):
        if "temperature" in request:
            return Status(400, "`temperature` is deprecated for this model.")
        if request["max_tokens"] > 8192:
            return Status(400, "max_tokens: 16000 > 8192, which is the most for this model.")
        return looks_first(request)

    server.respond = respond
    tthe("export", rich(), "--standalone", "--out", tmp_path / "out")
    assert without_tthe(tmp_path / "out", CANCELLED) == RIGHT


@pytest.mark.parametrize(
    ("model", "dialect"),
    [
        ({"provider": "bedrock", "region": "us-east-1", "name": "anthropic.claude-x"}, Dialect),
        ({"provider": "openai"}, OpenAIReasoning),
    ],
)
def test_a_standalone_harness_reaches_the_model_as_tthe_does(
    shop, server, tmp_path, monkeypatch, model, dialect
):
    monkeypatch.setenv("CLOUD_KEY", "dummy-cloud")
    server.dialect = dialect()
    path = registered(shop(model={**model, "api_key_env": "CLOUD_KEY"}))
    tthe("export", path, "--standalone", "--out", tmp_path / "out")
    assert without_tthe(tmp_path / "out", CANCELLED) == NAIVE
    assert server.keys == {"Bearer dummy-cloud"}


@pytest.mark.parametrize(
    ("engine", "query"),
    [
        ("sqlite", "SELECT CAST(x'4dfc6e' AS TEXT), 9e999, zeroblob(20000)"),
        ("duckdb", "SELECT TIMESTAMPTZ '2026-01-01 23:30:00+00'::DATE, 1.50"),
    ],
)
def test_a_standalone_harness_sees_the_cells_that_it_saw_in_tthe(
    shop, tmp_path, monkeypatch, engine, query
):
    with duckdb.connect(tmp_path / "shop.duckdb") as database:
        database.execute(sql.SCRIPT)
    (tmp_path / "seed.py").write_text("def solve(task, ctx): return ascii(ctx.sql(task.prompt))")
    path = registered(shop(harness="seed.py", tasks={"databases": f"shop.{engine}"}))
    with library.load(path) as agent:
        seen = agent.solve(query).trace.answer
    tthe("export", path, "--standalone", "--out", tmp_path / "out")
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    assert "'error': None" in seen
    assert without_tthe(tmp_path / "out", query) == seen


def test_a_standalone_harness_finds_examples_by_the_whole_conversation(shop, tmp_path):
    rows = [{"prompt": prompt, "answer": prompt} for prompt in ("And now?!", "Orders in Oslo")]
    files = {"examples.jsonl": "".join(json.dumps(row) + "\n" for row in rows)}
    files["harness.py"] = "def solve(task, ctx): return ascii([task.fields, ctx.examples()])"
    Harness(files).write(tmp_path / "seed")
    path = registered(shop(harness="seed"))
    said = ["Be brief.", "Orders in Oslo?", "SELECT 1", "And now?"]
    roles = ["system", "user", "assistant", "user"]
    turns = [{"role": role, "content": text} for role, text in zip(roles, said, strict=True)]
    with library.load(path) as agent:
        seen = agent.solve(turns).trace.answer
    tthe("export", path, "--standalone", "--out", tmp_path / "out")
    assert without_tthe(tmp_path / "out", turns) == seen


def test_a_standalone_export_reads_back_as_its_harness_and_has_its_effort(rich, tmp_path):
    model = {"provider": "openai", "api": "responses", "extra_body": {"reasoning_effort": "low"}}
    key = tthe("export", rich(model=model), "--standalone", "--out", tmp_path / "out")["harness"]
    assert Harness.read(tmp_path / "out").key == key
    exported = json.loads((tmp_path / "out" / "runtime.json").read_text())
    assert exported["model"]["extra_body"] == {"reasoning": {"effort": "low"}}


@pytest.mark.parametrize("line", ['{"question": "Who?", "answer": "SELECT 1"}', "Who?,SELECT 1"])
def test_examples_of_another_shape_are_named(rich, tmp_path, line):
    path = rich()
    (tmp_path / "seed" / "examples.jsonl").write_text(f"{json.dumps(EXAMPLE)}\n{line}")
    error = tthe("solve", path, "--harness", tmp_path / "seed", code=2)["error"]
    assert "Line 2 of examples.jsonl" in error


def test_a_folder_that_holds_the_tasks_is_no_harness(shop, tmp_path):
    path = registered(shop())
    (tmp_path / "harness.py").write_text("def solve(task, ctx): return 'SELECT 1'")
    error = tthe("commit", path, "--harness", tmp_path, code=2)["error"]
    assert "tasks.json holds tasks or labels" in error


@pytest.mark.packages
def test_a_standalone_text_harness_needs_only_its_requirements(server, tmp_path):
    server.respond = text.solver
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "parcels.md").write_text(text.HINT)
    (tmp_path / "seed.py").write_text(
        "def solve(task, ctx):\n"
        "    system = ctx.read(ctx.search(task.prompt)[0].document).text\n"
        "    reply = ctx.llm_many([task.prompt], system=system)[0].lower()\n"
        "    return next(label for label in ctx.spec().labels if label in reply)\n"
    )
    table = text.experiment(tmp_path, "absent")
    path = write_experiment(
        tmp_path, table, server.url, harness="seed.py", options={"documents": "docs"}
    )
    tthe("export", registered(path), "--standalone", "--out", tmp_path / "out")

    assert (
        in_a_fresh_environment(tmp_path / "out", "runtime.py", list(text.LABELS)[1]) == "shipping"
    )


def test_an_exported_agent_keeps_its_modes(tmp_path):
    files = {"src/bot.py": "", "requirements.txt": "", "go.sh": ""}
    (write_files(tmp_path / "bot", files) / "go.sh").chmod(0o755)
    (tmp_path / "tasks.csv").write_text("prompt\nWho?")
    agent = ["--agent", tmp_path / "bot", "--entry", "bot:answer"]
    model = ["--base-url", "http://127.0.0.1:9"]
    tthe("init", tmp_path / "trial", *agent, "--tasks", tmp_path / "tasks.csv", *model)
    path = registered(tmp_path / "trial")

    tthe("export", path, "--out", tmp_path / "out")

    assert os.access(tmp_path / "out" / "go.sh", os.X_OK)


def test_standalone_names_what_it_cannot_do(shop, tmp_path):
    path = registered(shop())
    assert "writes a folder" in tthe("export", path, "--standalone", code=2)["error"]
    replay = ["--set", "model.provider=replay", "--standalone", "--out", tmp_path / "out"]
    assert "live model" in tthe("export", path, *replay, code=2)["error"]
    assert not (tmp_path / "out").exists()
