"""When the model or a query misbehaves, a standalone harness sees what it saw in tthe."""

import importlib.util
import json
import sys

import pytest

import tthe as library
from tests.support.running import tthe
from tests.support.scripted.dialects import DeepSeek
from tests.support.scripted.replies import raw_tool_call
from tests.support.scripted.server import Ending, Status, text_of, tool_call
from tthe.experiment_file import load_experiment
from tthe.runs.registration import register
from tthe.runs.session import open_session

MODELS = [{"provider": "anthropic"}, {"provider": "openai"}]
MODELS.append({"provider": "openai", "api": "responses"})
TOOL_LOOP = """
SHAPE = {"query": {"type": "string"}, "max_rows": {"type": "integer"}}
SQL = {"name": "sql", "input_schema": {"type": "object", "properties": SHAPE}}
SHOWN = {"type": "tool_use", "id": "example", "name": "sql", "input": {"query": "SELECT 0"}}

def results(ctx, calls):
    for call in calls:
        try:
            found = ctx.sql(**call["input"])
        except ValueError as error:
            found = str(error)
        yield {"type": "tool_result", "tool_use_id": call["id"], "content": repr(found)}

def solve(task, ctx):
    messages = [{"role": "user", "content": task.prompt}, {"role": "assistant", "content": [SHOWN]}]
    messages.append({"role": "user", "content": list(results(ctx, [SHOWN]))})
    reply = ctx.chat(messages, "Look first.", [SQL])
    messages += [reply.message, {"role": "user", "content": list(results(ctx, reply.tool_calls))}]
    return repr([[c.input for c in reply.tool_calls], ctx.llm(messages, max_tokens=900)])
"""
ARGUMENTS = ['{"query": "SELECT', "[1]", "", json.dumps('{"query": "SELECT 1"}')]
INPUTS = [
    {"query": "SELECT id FROM orders", "max_rows": "2"},
    {"arguments": {"query": "SELECT 3"}},
    {"query": None},
    {"sql": "SELECT 4"},
]
COUNTING = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n {}) SELECT {} FROM n"


@pytest.fixture
def both(shop, tmp_path, monkeypatch):
    """Gives a harness's `solve` in tthe, and that of its export."""

    def build(source, **settings):
        (tmp_path / "seed.py").write_text(source)
        path = shop(harness="seed.py", **settings)
        with open_session(load_experiment(path)) as session:
            register(session, [])
        tthe("export", path, "--standalone", "--out", tmp_path / "out")
        spec = importlib.util.spec_from_file_location("runtime", tmp_path / "out" / "runtime.py")
        runtime = importlib.util.module_from_spec(spec)
        monkeypatch.setattr(sys, "path", list(sys.path))
        monkeypatch.setitem(sys.modules, "runtime", runtime)
        monkeypatch.setitem(sys.modules, "harness", None)
        spec.loader.exec_module(runtime)

        def hosted(prompt):
            with library.load(path) as agent:
                return agent.solve(prompt).trace.answer

        return hosted, runtime.solve

    return build


@pytest.mark.parametrize("model", MODELS)
def test_tool_calls_as_models_really_write_them(both, server, model):
    calls = [tool_call("sql", **given) for given in INPUTS]
    if model["provider"] == "openai":  # A whole reply of the Messages API holds no such text.
        calls += [raw_tool_call("sql", text) for text in ARGUMENTS]
    server.respond = lambda request: calls if request["tools"] else "Done."
    hosted, standalone = both(TOOL_LOOP, model={**model, "max_tokens": 300})

    assert hosted("Who?") == standalone("Who?") != ""

    asked = [(text_of(request), request["max_tokens"]) for request in server.requests]
    assert asked[2:] == asked[:2]
    assert "sql: query: Input should be a valid string" in asked[-1][0]


def test_a_request_that_is_refused_for_its_form_is_changed(both, server):
    server.dialect = DeepSeek()
    call = tool_call("sql", query="SELECT 1")
    server.respond = lambda request: [call] if request["tools"] else "Done."
    hosted, standalone = both(TOOL_LOOP, model={"provider": "openai"})
    assert hosted("Who?") == standalone("Who?") == repr([[call["input"]], "Done."])


@pytest.mark.parametrize("model", MODELS)
def test_a_harness_recovers_from_bad_replies(both, server, model):
    faults = {
        "long": Status(400, "The prompt is too long."),
        "odd": Status(400, "No."),
        "rude": Ending("refusal"),
        "cut": Ending("max_tokens", "Wel"),
        "silent": "",
    }
    server.respond = lambda request: faults.get(text_of(request), "Fine.")
    source = "def solve(task, ctx): return ' '.join(ctx.chat(p).stop for p in task.prompt.split())"
    hosted, standalone = both(source, model=model)
    prompt, stops = (
        " ".join([*faults, "good"]),
        "context_overflow rejected refusal max_tokens empty",
    )

    assert hosted(prompt) == standalone(prompt) == f"{stops} end"
    with pytest.raises(Exception, match="too long"):
        standalone("long")


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        (COUNTING.format("LIMIT 300", "hex(zeroblob(5000))"), "49 300 True None"),
        (COUNTING.format("", "count(*)"), "0 0 False the query ran for more than 0.2 s"),
        (f"SELECT {'x' * 2000}", "characters left out"),
    ],
    ids=["large", "endless", "long error"],
)
def test_a_query_has_the_same_limits(both, query, expected):
    source = (
        "def solve(task, ctx):\n"
        "    found = ctx.sql(task.prompt)\n"
        "    return f'{len(found.rows)} {found.row_count} {found.truncated} {found.error}'"
    )
    seconds = {"query_seconds": 0.2} if "count(*)" in query else {}
    hosted, standalone = both(source, options=seconds)
    assert expected in (seen := hosted(query))
    assert standalone(query) == seen
