import json

import pytest

from tests.models.support import call, converse, in_turn
from tests.support.scripted.server import Status, text_of, tool_call
from tthe.errors import BadInput


@pytest.fixture
def recording(tmp_path):
    return tmp_path / "replies.jsonl"


@pytest.fixture
def server(serve):
    return serve(lambda seen: [tool_call("probe")] if seen["tools"] else f"re: {text_of(seen)}")


def test_a_live_run_replays_without_a_key(server, connect, recording, monkeypatch):
    with connect(server, recording=recording) as live:
        talk = converse(live, turns=2)
        placed = live.ask(call("first wording", "judge", place="batch 1/judge"))
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    replay = connect(server, "elsewhere", provider="replay", recording=recording)
    assert converse(replay, turns=2) == talk
    reworded = replay.ask(call("second wording", "judge", place="batch 1/judge"))
    assert (reworded.text, reworded.usage.tokens) == (placed.text, placed.usage.tokens)
    assert len(server.requests) == 3


@pytest.mark.parametrize("other", [call("new"), call(draw=1), call(repeat=1), call(place="here")])
def test_a_call_that_was_not_recorded_is_an_error(server, connect, recording, other):
    with connect(server, recording=recording) as live:
        live.ask(call())
    with pytest.raises(BadInput, match="no recorded reply"):
        connect(server, provider="replay", recording=recording).ask(other)


def test_recorded_replies_pass_neither_for_live_nor_for_newer_ones(server, connect, recording):
    for text in ("recorded", "recorded again"):
        entry = {"role": "solver", "key": "p", "stop": "end"}
        recording.write_text(json.dumps({**entry, "content": [{"type": "text", "text": text}]}))
        replay = connect(server, provider="replay", recording=recording)
        assert replay.ask(call(place="p")).text == text
    live = connect(server)
    assert live.ask(call(place="p")).text == "re: question"
    assert live.spent().calls == {"solver": 1}


def test_a_recording_merges_cache_hits_and_failed_runs_in_order(server, connect, recording):
    connect(server).ask(call("cached"))
    with connect(server, recording=recording) as first:
        first.ask(call("cached", place="b"))
    server.respond = in_turn("ok", Status(401))
    with pytest.raises(BadInput), connect(server, recording=recording) as second:
        second.ask(call("new", place="a"))
        second.ask(call("fails", place="c"))
    assert [json.loads(line)["key"] for line in recording.read_text().splitlines()] == ["a", "b"]


def test_a_bad_recording_is_refused_and_left_alone(server, connect, recording):
    with pytest.raises(BadInput, match=r"model\.recording"):
        connect(server, provider="replay")
    recording.write_text("\nnotes\n")
    for provider in ("replay", "anthropic"):
        with pytest.raises(BadInput, match="Line 2"):
            connect(server, provider=provider, recording=recording)
    assert recording.read_text() == "\nnotes\n"
