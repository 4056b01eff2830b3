"""Tasks from chat logs, Langfuse's exports and OpenTelemetry's spans."""

import json

import pandas as pd
import pytest
from hypothesis import given, reject
from hypothesis import strategies as st

from tests.tasks.support import delimited, domain_of, loaded, saved
from tthe.domains.loading import describe_columns, load_tasks
from tthe.errors import BadInput
from tthe.tasks.frames import write_frame
from tthe.tasks.messages import Unreadable, asked
from tthe.tasks.records import plain_task
from tthe.tasks.types import Record

FIRST, REPLY, LAST, LOGGED = "Is the café open?", "Until six.", "And on Sunday?", "It is shut."
TURNS = [
    {"role": "user", "content": FIRST},
    {"role": "assistant", "content": REPLY},
    {"role": "user", "content": LAST},
]
SYSTEM, ANSWER = (
    {"role": "system", "content": "Be brief."},
    {"role": "assistant", "content": LOGGED},
)
CHAT = [SYSTEM, *TURNS, ANSWER]


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def spelled(message, roles=None):
    return [message((roles or {}).get(m["role"], m["role"]), m["content"]) for m in CHAT]


def parts(messages):
    return [
        {"role": m["role"], "parts": [{"type": "text", "content": m["content"]}]} for m in messages
    ]


CALL = [
    {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
    {"role": "tool", "content": "9 to 6"},
    {"role": "assistant", "content": [{"type": "tool_use", "id": "2", "input": {}}]},
    {"role": "user", "content": [{"type": "tool_result", "content": "9 to 6"}]},
    {"type": "function_call_output", "output": "9 to 6"},
]
LANGCHAIN = {"user": "human", "assistant": "ai"}
CHATS = {
    "openai": {"messages": CHAT},
    "bare": CHAT,
    "reply apart": {"messages": TURNS, "answer": LOGGED, "label": LOGGED},
    "request": {"request": {"messages": TURNS}, "response": {"choices": [{"message": ANSWER}]}},
    "tool calls": {"messages": [TURNS[0], *CALL, *TURNS[1:], *CALL, ANSWER]},
    "responses": {
        "input": spelled(lambda r, t: {"role": r, "content": [{"type": "input_text", "text": t}]})
    },
    "gemini": {
        "input": {
            "contents": spelled(
                lambda r, t: {"role": r, "parts": [{"text": t}]}, {"assistant": "model"}
            )
        }
    },
    "sharegpt": {
        "conversations": spelled(
            lambda r, t: {"from": r, "value": t}, {"user": "human", "assistant": "gpt"}
        )
    },
    "langchain": {"messages": spelled(lambda r, t: {"type": r, "data": {"content": t}}, LANGCHAIN)},
    "serialized": {
        "messages": spelled(
            lambda r, t: {"lc": 1, "type": "constructor", "kwargs": {"type": r, "content": t}},
            LANGCHAIN,
        )
    },
    "pairs": {"messages": spelled(lambda r, t: [r, t])},
    "as text": {"messages": json.dumps(CHAT)},
}


def assert_is_the_conversation(path, task_id, group=None, **settings):
    (task,) = load_tasks(domain_of(path, **settings))
    assert (task.id, task.prompt, task.group) == (task_id, LAST, group)
    assert task.fields == {"messages": TURNS}
    assert loaded(path, **settings)[0][2] is None, "a logged answer became gold"


@pytest.mark.parametrize("row", CHATS.values(), ids=CHATS)
def test_a_chat_log_gives_the_conversation_up_to_the_last_user_turn(tmp_path, row):
    assert_is_the_conversation(saved(tmp_path, "log.jsonl", lines(row, row)), "0")


def test_readers_see_the_earlier_turns_and_one_turn_is_a_plain_prompt():
    task = plain_task(Record("1", "The task", {"prompt": CHAT}))
    single = plain_task(Record("1", "The task", {"prompt": CHAT[:3]}))

    assert all(text in task.text for text in (f"[user] {FIRST}", f"[assistant] {REPLY}", LAST))
    assert LOGGED not in task.text
    assert (single.prompt, single.text, single.fields) == (FIRST, FIRST, {})


def test_a_log_has_gold_only_under_a_name_that_says_so(tmp_path):
    rows = [
        {"id": "none", "messages": [SYSTEM]},
        {"id": "a", "session_id": "s", "messages": CHAT, "answer": LOGGED, "expected": "Yes"},
    ]
    path = saved(tmp_path, "log.jsonl", lines(*rows))

    assert loaded(path) == [("a", LAST, "Yes")]
    assert loaded(path, columns={"gold": "answer"}) == [("a", LAST, LOGGED)]
    assert load_tasks(domain_of(path, fields=["messages"]))[0].fields == {"messages": TURNS}
    assert load_tasks(domain_of(path))[0].group == "s"


def test_a_prompt_column_wins_over_messages(tmp_path):
    row = {"question": "Who spoke first?", "messages": CHAT, "answer": "The user"}
    assert loaded(saved(tmp_path, "t.jsonl", lines(row))) == [("0", "Who spoke first?", "The user")]


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ([{"role": "Kunde", "content": FIRST}, *TURNS[1:]], "a message from `Kunde`"),
        (json.dumps(CHAT)[:-9], "messages that are not valid JSON"),
    ],
)
def test_a_turn_is_never_dropped_unnoticed(tmp_path, messages, cause):
    with pytest.raises(BadInput, match=f"row 1 of log.jsonl has {cause}"):
        loaded(saved(tmp_path, "log.jsonl", lines({"messages": messages})))


def test_an_attachment_leaves_a_mark():
    content = [
        {"type": "image_url", "image_url": {"url": "data:"}},
        {"type": "text", "text": "Is it?"},
    ]
    (turn,) = asked([{"role": "user", "content": content}])
    assert turn["content"] == "[attachment left out]\nIs it?"


KEYS = st.sampled_from(
    ["role", "content", "type", "messages", "kwargs", "args", "parts", "lc", "text"]
)
ANYTHING = st.recursive(
    st.sampled_from([None, 1, "user", "ai", "text", "[", '"x"', " "]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(KEYS, inner, max_size=4),
)


@given(st.lists(ANYTHING | st.sampled_from(CHAT)))
def test_any_log_gives_turns_that_alternate_and_end_with_the_user(value):
    try:
        found = asked(value)
    except Unreadable:
        reject()
    assert [turn["role"] for turn in found[::-1]] == (["user", "assistant"] * 99)[: len(found)]
    assert asked(found) == found


def trace(name, given, output=LOGGED, time="2026-05-01T10:00:00.000Z"):
    return {
        "id": name,
        "timestamp": time,
        "sessionId": "s",
        "tags": [],
        "input": given,
        "output": output,
    }


def observation(kind, parent, second, given):
    row = {"id": f"o{second}", "trace_id": "t1", "type": kind, "parent_observation_id": parent}
    start = f"2026-05-01 10:00:0{second}.000000"
    return {**row, "start_time": start, "session_id": "s", "input": given, "output": LOGGED}


TRACE = trace("t1", json.dumps({"args": [], "kwargs": {"messages": TURNS, "user": 7}}))
OBSERVATIONS = [
    observation("GENERATION", "o0", 3, json.dumps([{"role": "user", "content": "Check it."}])),
    observation("GENERATION", "o0", 2, json.dumps([SYSTEM, *TURNS])),
    observation("SPAN", "o0", 1, "opening hours"),
    observation("SPAN", "", 0, ""),
]
LANGFUSE = {
    "traces.jsonl": lines(TRACE),
    "traces.csv": delimited(
        [TRACE, [json.dumps(v) if k == "input" else v for k, v in TRACE.items()]]
    ),
    "observations.json": json.dumps(OBSERVATIONS),
    "page.json": json.dumps({"data": OBSERVATIONS, "meta": {}}),
    "trace-t1.json": json.dumps({"trace": TRACE, "observations": OBSERVATIONS[:1]}, indent=2),
}


@pytest.mark.parametrize("name", LANGFUSE)
def test_a_langfuse_trace_is_one_task(tmp_path, name):
    assert_is_the_conversation(saved(tmp_path, name, LANGFUSE[name]), "t1", "s")


def test_a_trace_may_be_spread_over_the_files_of_a_scheduled_export(tmp_path):
    score = {"id": "x", "trace_id": "t1", "source": "API", "data_type": "NUMERIC", "value": 1}
    saved(tmp_path, "export/scores/1.jsonl", lines(score))
    saved(tmp_path, "export/observations_v2/1.jsonl", lines(OBSERVATIONS[0]))
    pd.DataFrame(OBSERVATIONS[1:]).to_parquet(tmp_path / "export/observations_v2/2.parquet")
    assert_is_the_conversation(tmp_path / "export", "t1", "s")


def test_a_trace_whose_input_was_cut_short_is_left_out_and_counted(tmp_path):
    cut = observation("GENERATION", "o0", 2, json.dumps(TURNS)[:-9])
    whole = {name.upper(): value for name, value in trace("t2", f" {json.dumps(TURNS)} ").items()}
    path = saved(tmp_path, "t.jsonl", lines(OBSERVATIONS[0], cut, whole))

    assert_is_the_conversation(path, "t2", "s")
    assert "1 left out" in describe_columns(domain_of(path))


def test_a_session_gives_its_earlier_turns_to_a_trace_that_logged_one(tmp_path):
    earlier = trace(
        "t0", {"ticket": FIRST, "shop": 1}, {"answer": REPLY}, "2026-05-01T09:00:00.000Z"
    )
    path = saved(tmp_path, "t.jsonl", lines(trace("t1", {"ticket": LAST, "shop": 2}), earlier))
    first, second = load_tasks(
        domain_of(path, columns={"prompt": "input.ticket"}, fields=["input.shop"])
    )

    assert (first.id, first.prompt, first.fields) == ("t0", FIRST, {"input.shop": 1})
    assert second.fields == {"input.shop": 2, "messages": TURNS}
    with pytest.raises(BadInput, match=r"no user's message.*tasks\.columns\.prompt"):
        loaded(path)


def any_value(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": pairs(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": [any_value(item) for item in value]}}
    return {"stringValue": value}


def pairs(attributes):
    return [{"key": key, "value": any_value(value)} for key, value in attributes.items()]


def otlp(attributes, events=()):
    def span(start, parent, attributes, events=()):
        ids = {"traceId": "ab12", "spanId": str(start), "parentSpanId": parent}
        return {
            **ids,
            "startTimeUnixNano": str(start),
            "attributes": pairs(attributes),
            "events": events,
        }

    later = {"gen_ai.input.messages": parts([{"role": "user", "content": "Check it."}])}
    spans = [
        span(100, "1", later),
        span(99, "1", attributes, events),
        span(1, "", {"session.id": "s"}),
    ]
    return lines(*({"resourceSpans": [{"scopeSpans": [{"spans": [one]}]}]} for one in spans))


CURRENT = {
    "gen_ai.input.messages": json.dumps(parts([SYSTEM, *TURNS])),
    "gen_ai.output.messages": json.dumps(parts([ANSWER])),
}
PRINTED = {
    "context": {"trace_id": "0xab12", "span_id": "0x1"},
    "parent_id": None,
    "start_time": "2026",
}
SPANS = {
    "as text": otlp(CURRENT),
    "structured": otlp({"gen_ai.input.messages": parts(TURNS)}),
    "indexed": otlp(
        {f"gen_ai.prompt.{n + 8}.{key}": m[key] for n, m in enumerate(TURNS) for key in m}
    ),
    "events": otlp(
        {}, [{"name": f"gen_ai.{m['role']}.message", "attributes": pairs(m)} for m in TURNS]
    ),
    "console": "\n".join(
        json.dumps({**PRINTED, "attributes": attributes}, indent=4)
        for attributes in ({"gen_ai.conversation.id": "s"}, CURRENT)
    ),
}


@pytest.mark.parametrize("name", SPANS)
def test_the_first_model_call_of_a_trace_of_spans_is_its_task(tmp_path, name):
    assert_is_the_conversation(saved(tmp_path, "spans.json", SPANS[name]), "ab12", "s")


def test_a_data_frame_loads_as_its_file_would(tmp_path):
    frame = pd.DataFrame(
        {
            "messages": [CHAT, pd.Series(CHAT[:3]).to_numpy()],
            "gold": pd.array([2**60 + 1, None], "Int64"),
            "day": pd.to_datetime(["2026-05-01", None]),
            "share": [0.1 + 0.2, float("nan")],
        },
        pd.Index(["007", "8"], name="Task ID"),
    )
    write_frame(frame, path := tmp_path / "t.jsonl")
    first, second = load_tasks(domain_of(path, fields=["day", "share"]))

    assert loaded(path) == [("007", LAST, 2**60 + 1), ("8", FIRST, None)]
    assert first.fields == {"day": "2026-05-01T00:00:00", "share": 0.1 + 0.2, "messages": TURNS}
    assert second.fields == {"day": None, "share": None}
