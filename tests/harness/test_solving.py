import itertools
import json
import textwrap
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.running import tthe
from tests.support.scripted.server import Ending, Status, text_of
from tests.support.ui import until
from tthe.harness.guest import Context
from tthe.harness.trace import Trace
from tthe.util.clock import Clock, a_turn_at
from tthe.util.concurrency import SingleFlight, spawn


@pytest.fixture
def solve(shop, tmp_path):
    """Runs a `solve` with this body on one task, and returns its trace and the server."""

    def run(body, solver=lambda request: "SELECT 1", **settings):
        (tmp_path / "ids.json").write_text('["q0"]')
        path, server = shop({"solver": solver}, tasks={"ids": "ids.json"}, **settings)
        harness = tmp_path / "mine.py"
        harness.write_text("def solve(task, ctx):\n" + textwrap.indent(textwrap.dedent(body), " "))
        (row,) = tthe("solve", path, "--harness", harness)["tasks"]
        return Trace.model_validate_json(Path(row["trace"]).read_text()), server

    return run


def numbered():
    counter = itertools.count()
    return lambda request: f"reply {next(counter)}"


def test_a_system_message_in_blocks_is_sent_as_its_text(solve):
    system = {"role": "system", "content": [{"type": "text", "text": "Be brief."}]}
    _, server = solve(f"return ctx.llm([{system}, dict(role='user', content='q')])")
    assert server.requests[0]["system"] == "Be brief."


def test_asking_again_gives_a_new_reply_and_another_harness_gets_the_same_ones(solve):
    first, server = solve("return repr([ctx.llm('q'), *ctx.llm_many(['q', 'q'])])", numbered())
    second, unused = solve("return repr([ctx.llm('q') for _ in range(3)])", numbered())
    assert len(set(eval(first.answer))) == len(server.requests) == 3
    assert (second.answer, unused.requests) == (first.answer, [])


@pytest.mark.parametrize(
    "calls",
    [
        "ctx.llm_many('abc')",
        "list(__import__('concurrent.futures').futures.ThreadPoolExecutor(3).map(ctx.llm, 'abc'))",
    ],
)
def test_calls_made_at_once_overlap_and_keep_their_order(solve, calls):
    together = threading.Barrier(3, timeout=60)

    def solver(request):
        together.wait()
        return text_of(request).upper()

    trace, _ = solve(f"return ''.join({calls})", solver)
    assert trace.answer == "ABC"
    assert [event["messages"][0]["content"] for event in trace.events] == list("abc")


@pytest.mark.parametrize(
    ("body", "limits", "sent"),
    [
        ("while True: ctx.llm('q')", {"model_calls": 3}, 3),
        ("ctx.llm_many(['q'] * 50)", {"model_calls": 3}, 3),
        ("ctx.llm('word ' * 10_000)", {"tokens": 1000}, 0),
        ("ctx.llm_many(['word ' * 500] * 10)", {"tokens": 1000}, 1),
        ("ctx.llm_many('abcdefgh', max_tokens=500)", {"tokens": 1000}, 2),
        ("while True: ctx.sql('SELECT 1')", {"tool_calls": 5}, 0),
    ],
)
def test_the_host_caps_what_a_solve_spends(solve, body, limits, sent):
    trace, server = solve(body, limits=limits)
    assert (trace.status, len(server.requests)) == ("limit_reached", sent)


def test_a_harness_can_stop_at_its_limit_with_what_it_has(solve):
    body = """
    try:
        while True:
            last = ctx.llm('q')
    except ctx.LimitReached:
        return f'{last} {ctx.remaining().model_calls}'
    """
    assert solve(body, numbered(), limits={"model_calls": 2})[0].answer == "reply 1 0"


def test_waiting_for_the_model_does_not_count_against_the_time_limit(solve, monkeypatch):
    clock = SimpleNamespace(monotonic=time.monotonic)
    monkeypatch.setattr("tthe.util.clock.time", clock)

    def an_hour_later(request):
        clock.monotonic = lambda: time.monotonic() + 3600
        return "late"

    trace, _ = solve("return ctx.llm('q')", an_hour_later, limits={"solve_seconds": 600})
    assert (trace.status, trace.answer) == ("ok", "late")
    assert trace.waiting_seconds > 3600


TOO_LONG = Status(400, "prompt is too long: 300000 tokens > 200000 maximum")


def only_for(prompt, reply):
    return lambda request: reply if text_of(request) == prompt else "SELECT 1"


@pytest.mark.parametrize(
    ("reply", "status", "answer", "words"),
    [
        (Ending("max_tokens", "SELECT a FR"), "cut_off", "SELECT a FR", "max_tokens"),
        (Ending("max_tokens"), "cut_off", "", "max_tokens"),
        (Ending("refusal", "No."), "refusal", "No.", ""),
        (TOO_LONG, "context_overflow", "", "300000 tokens"),
        (Status(400, "messages.0: no such luck"), "rejected", "", "no such luck"),
        ("", "empty_reply", "", ""),
    ],
)
def test_a_solve_that_ends_on_a_bad_reply_is_named_after_it(solve, reply, status, answer, words):
    trace, _ = solve("return ctx.llm('q')", only_for("q", reply))
    assert (trace.status, trace.answer) == (status, answer)
    assert trace.detail and words in trace.detail


@pytest.mark.parametrize(
    ("body", "reply", "status"),
    [
        ("return ctx.llm('q') or ctx.llm('shorter')", TOO_LONG, "ok"),
        ("draft = ctx.llm('draft'); return ctx.llm('q') or draft", TOO_LONG, "ok"),
        ("return ctx.llm('q').split()[0]", Ending("max_tokens", "yes because"), "ok"),
        ("return min(ctx.llm_many('qr'))", Ending("max_tokens", "SELECT 1"), "ok"),
        ("ctx.llm('r'); return ''", "", "ok"),
        ("return ctx.llm('q') or 'Sorry.'", TOO_LONG, "context_overflow"),
        ("return ctx.llm('q')[0]", TOO_LONG, "context_overflow"),
    ],
)
def test_a_harness_that_recovers_stays_ok(solve, body, reply, status):
    assert solve(body, only_for("q", reply))[0].status == status


def test_the_trace_says_when_the_temperature_was_dropped(solve):
    def solver(request):
        refusal = Status(400, "`temperature` is deprecated for this model.")
        return refusal if request.get("temperature") is not None else "SELECT 1"

    trace, _ = solve("return ctx.llm('q', temperature=0)", solver)
    assert (trace.status, trace.events[0]["dropped"]) == ("ok", ["temperature"])
    assert "without `temperature`" in trace.steps()


def test_a_crash_shows_the_harness_s_line_and_nothing_of_this_machine(solve):
    trace, _ = solve("raise KeyError(object())")
    assert trace.status == "crashed"
    assert "raise KeyError(object())" in trace.detail
    assert "/" not in trace.detail
    assert "0x" not in trace.detail


def test_an_answer_must_be_text(solve):
    assert solve("return None")[0].status == "bad_contract"
    assert solve(r"return 'a\ud800'")[0].answer == "a?"


@pytest.mark.parametrize(
    "call",
    [
        "[{'role': 'user', 'content': [{'type': 'image', 'source': {'type': 'url', 'url': 'x'}}]}]",
        "'q', tools=[{'type': 'web_fetch_20250910', 'name': 'web_fetch'}]",
    ],
)
def test_a_harness_cannot_have_the_provider_fetch_for_it(solve, call):
    trace, server = solve(f"return ctx.chat({call}).text")
    assert (trace.status, server.requests) == ("crashed", [])


def test_a_conversation_is_stored_once(solve):
    body = """
    messages = [{'role': 'user', 'content': 'the opening'}]
    for _ in range(4):
        messages += [ctx.chat(messages).message, {'role': 'user', 'content': 'go on'}]
    return 'done'
    """
    trace, _ = solve(body)
    assert json.dumps(trace.events).count("the opening") == 1


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        ("SELECT 1", "SELECT 1"),
        ("First ```sql\nSELECT 1\n```\nor\n```sql\nSELECT 2\n```\nDone.", "SELECT 2"),
        ("```python\n\n    return x\n```", "    return x"),
        ("```sql\r\nSELECT 1\r\n```", "SELECT 1"),
        ("```sql\nSELECT 1", "SELECT 1"),
        ("```sql\nSELECT 1```", "SELECT 1"),
        ("Use ```sql SELECT 1``` here.", "SELECT 1"),
        ("````python\nx = '```'\n````", "x = '```'"),
        ("```SELECT 1```\nThat is all.", "SELECT 1"),
        ("```sql SELECT a\nFROM b\n```\nThis counts rows.", "SELECT a\nFROM b"),
        ("Using `t`: ```sql\nSELECT 1\n```\nIt works.", "SELECT 1"),
        ("Here is the ```sql block:\n```sql\nSELECT 1\n```\nDone.", "SELECT 1"),
        ("```sql\nSELECT 1\n```\nIt prints:\n```text\n1\n```", "SELECT 1"),
        ("```text\nSELECT 1\n```", "SELECT 1"),
        ("<think>\n```sql\nSELECT 0\n```\nno</think>\nSELECT 1", "SELECT 1"),
        ("<think>open with ```sql\nthen</think>\n```sql\nSELECT 1\n```", "SELECT 1"),
        ("a draft:\n```sql\nSELECT 0\n```\n</think>\n\nSELECT 1", "SELECT 1"),
        ("<think>a draft:\n```sql\nSELECT 0\n```\nbut", ""),
        ("```python\nx = s.split('</think>')\n```", "x = s.split('</think>')"),
        ("SELECT 1\n```", "SELECT 1"),
        ("``` sql\nSELECT 1\n```", "SELECT 1"),
        ('```sql title="a b"\nSELECT 1\n```', "SELECT 1"),
        ("~~~sql\nSELECT 1\n~~~", "SELECT 1"),
    ],
)
def test_extract_code(reply, code):
    assert Context.extract_code(reply) == code


@pytest.mark.reference
def test_extract_code_on_reported_shapes(reference_data):
    for row in map(json.loads, (reference_data / "replies.jsonl").read_text().splitlines()):
        assert Context.extract_code(row["reply"]) == row["code"], row["case"]


@given(st.text("ab =\n", min_size=1).map(lambda text: f"x{text}x"), st.text("ab \n."))
def test_extract_code_finds_what_was_fenced(code, prose):
    assert Context.extract_code(f"{prose}\n```python\n{code}\n```\n{prose}") == code


def test_queueing_for_the_database_or_for_a_sibling_is_off_the_clock():
    slots, flights, clock = threading.Semaphore(0), SingleFlight(), Clock()
    flying = threading.Event()

    def release_once_paused():
        waited = clock.waiting()
        try:
            until(lambda: clock.waiting() > waited, seconds=60)
        finally:
            slots.release()

    def queue():
        flying.set()
        with a_turn_at(slots):
            return "done"

    leader = spawn(lambda: flights.run("query", queue))
    flying.wait()
    releasing = spawn(release_once_paused)
    with clock.charged():
        assert flights.run("query", queue) == leader.result()
        releasing.result()
        slots.acquire()
        releasing = spawn(release_once_paused)
        assert queue() == "done"
    releasing.result()
