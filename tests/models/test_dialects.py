"""The gateway against the rules and habits of real servers."""

import json
from dataclasses import replace
from enum import StrEnum

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from tests.models.support import TOOL, call, converse, in_turn
from tests.support.scripted import dialects
from tests.support.scripted.replies import raw_tool_call, thinking
from tests.support.scripted.server import Ending, Status, text_of, tool_call
from tthe.errors import BadInput
from tthe.models.providers.tool_calls import as_declared
from tthe.models.types import Call, Request

QUESTION = Request.of("question")
BELIEFS = {"type": "array", "items": {"type": "number"}}
PROPERTIES = {"beliefs": BELIEFS, "reason": {"type": "string"}}
RULE = {"name": "rule", "input_schema": {"type": "object", "properties": PROPERTIES}}


def looking(request):
    return [tool_call("probe", sql="é"), tool_call("probe", sql="b")]


def ask(gateway, role="solver", **fields):
    return gateway.ask(Call(role, replace(QUESTION, **fields)))


def test_a_call_goes_without_what_the_model_refuses_and_says_so(serve, connect):
    server = serve(text_of, dialects.Claude())
    gateway = connect(server)
    fields = {"temperature": 0, "top_p": 0.5, "tools": [TOOL], "tool_choice": {"type": "any"}}
    replies = [ask(gateway, system=system, **fields) for system in "ab"]
    assert [reply.text for reply in replies] == ["a\nquestion", "b\nquestion"]
    assert [reply.dropped for reply in replies] == [["temperature", "tool_choice", "top_p"]] * 2
    assert len(server.dialect.seen) == 3 + 2
    assert not gateway.findings().takes_temperature
    assert connect(serve(text_of), "other").findings().takes_temperature


def test_a_pair_that_is_refused_together_is_still_sent_apart(serve, connect):
    both = Status(400, "`temperature` and `top_p` cannot both be specified for this model.")
    gateway = connect(serve(lambda seen: both if {"temperature", "top_p"} <= set(seen) else "ok"))
    assert ask(gateway, temperature=0, top_p=0.5).dropped == ["top_p"]
    assert ask(gateway, top_p=0.5).dropped == ask(gateway, temperature=0).dropped == []


def test_a_setting_of_the_users_own_is_never_dropped(serve, connect):
    gateway = connect(serve(text_of, dialects.Claude()), extra_body={"temperature": 0})
    with pytest.raises(BadInput, match="`temperature` is deprecated"):
        ask(gateway, temperature=0.3)


def test_signed_turns_go_back_with_the_servers_ids_also_after_a_resume(serve, connect):
    server = serve(looking, dialects.Claude())
    begun = converse(connect(server), turns=2)
    assert converse(connect(server), turns=3)[:5] == begun
    assert len(server.dialect.seen) == len(server.requests) == 3
    *_, turn, results = server.requests[-1]["messages"]
    own = [block["id"] for block in turn["content"][1:]]
    assert [result["tool_use_id"] for result in results["content"]] == own
    assert all(name.startswith("toolu_") for name in own)


def test_a_servers_ids_reach_no_reply_and_no_key(serve, connect, provider):
    server, talks = serve(looking), []
    for server.salt in ("one", "two"):
        gateway = connect(server, server.salt, provider=provider)
        messages = converse(gateway, turns=2)
        talks.append((messages, ask(gateway, messages=messages).usage.key))
    assert talks[0] == talks[1]
    assert server.requests[1] != server.requests[4]


def test_thinking_is_restored_and_dropped_where_the_history_was_edited(serve, connect):
    server = serve(looking, dialects.Claude())
    gateway = connect(server)
    opening, turn, results = converse(gateway, turns=1)
    messages = [opening, {**turn, "content": turn["content"][1:]}, results]
    assert ask(gateway, "proposer", messages=messages, tools=[TOOL]).dropped == []
    assert server.requests[-1]["messages"][1]["content"][0]["type"] == "thinking"
    edited = ask(gateway, "proposer", messages=messages, tools=[TOOL], system="New rules.")
    assert (edited.stop, edited.dropped) == ("tool_use", ["thinking"])


@pytest.mark.parametrize(
    "name",
    [
        "Gemini",
        "DeepSeek",
        "OpenRouter",
        "OpenRouterUnreasoned",
        "Mistral",
        "OneIndex",
        "NoIndex",
        "NoIds",
    ],
)
def test_calls_are_read_and_each_turn_goes_back_as_it_came(serve, connect, name):
    server = serve(looking, getattr(dialects, name)())
    converse(connect(server, provider="openai"), turns=3)
    assert len(server.dialect.seen) == len(server.requests) == 3
    *_, turn, results = server.requests[-1]["messages"]
    uses = [block for block in turn["content"] if block["type"] == "tool_use"]
    assert [(u["name"], u["input"]["sql"]) for u in uses] == [("probe", "é"), ("probe", "b")]
    assert [result["tool_use_id"] for result in results["content"]] == [u["id"] for u in uses]
    assert uses[0]["id"] != uses[1]["id"]


def test_deepseek_takes_turns_that_a_harness_wrote(serve, connect):
    gateway = connect(serve(looking, dialects.DeepSeek()), provider="openai")
    example = [*QUESTION.messages, {"role": "assistant", "content": "An example's answer."}]
    assert ask(gateway, messages=[*example, *QUESTION.messages], tools=[TOOL]).stop == "tool_use"


def test_a_providers_words_count_when_openrouter_relays_them(serve, connect):
    def respond(request):
        if "temperature" in request:
            return dialects.relayed("`temperature` is deprecated for this model.")
        return dialects.relayed("prompt is too long") if "long" in text_of(request) else "ok"

    gateway = connect(serve(respond), provider="openai")
    assert ask(gateway, temperature=0).dropped == ["temperature"]
    reply = ask(gateway, system="long")
    assert reply.stop == "context_overflow" and reply.detail.endswith("prompt is too long")


def test_a_field_that_its_own_server_refuses_is_left_out(serve, connect):
    server = serve(looking, dialects.Groq())
    converse(connect(server, provider="openai"), turns=3)
    assert (len(server.requests), len(server.dialect.seen)) == (3, 4)


def test_mistrals_parts_are_read_and_a_note_after_a_result_reaches_it(serve, connect):
    server = serve(in_turn([tool_call("probe")], "The answer."), dialects.Mistral())
    gateway = connect(server, provider="openai")
    messages = converse(gateway, turns=1)
    messages[-1]["content"].append({"type": "text", "text": "This is your last turn."})
    reply = ask(gateway, "proposer", messages=messages, tools=[TOOL])
    assert (reply.text, reply.content[0]["thinking"]) == ("The answer.", "Let me see.")
    assert text_of(server.requests[-1]).endswith("This is your last turn.")


def test_openais_models_take_tools_through_the_responses_api(serve, connect):
    server = serve(in_turn([thinking("Hmm."), tool_call("probe")]), dialects.OpenAIReasoning())
    settings = {"provider": "openai", "extra_body": {"reasoning_effort": "low"}}
    with pytest.raises(BadInput, match=r"use /v1/responses.*Check name, api"):
        connect(server, **settings).check_roles()
    server.dialect.seen.clear()
    converse(connect(server, api="responses", **settings), turns=3)
    assert len(server.dialect.seen) == len(server.requests) == 3
    last = server.dialect.seen[-1][2]
    assert (last["reasoning"], last["store"]) == ({"effort": "low"}, False)


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_a_proxy_before_a_reasoning_model_works(serve, connect, api):
    server = serve(in_turn("one\ntwo"), dialects.OpenAIReasoning())
    gateway = connect(server, provider="openai", api=api)
    reply = ask(gateway, max_tokens=20, stop=["\n"], temperature=0, schema={"type": "object"})
    assert (reply.text, server.requests[0]["max_tokens"]) == ("one", 20)
    assert ask(gateway, max_tokens=5).stop == "end"


def test_the_default_length_gives_way_to_a_small_server_and_a_chosen_one_is_named(serve, connect):
    server = serve(in_turn("ok"), dialects.SmallContext())
    assert ask(connect(server, provider="openai")).text == "ok"
    assert [body["max_tokens"] for *_, body in server.dialect.seen] == [16_000, 4096]
    with pytest.raises(BadInput, match="too large: 9000"):
        ask(connect(server, provider="openai", max_tokens=9000))


def test_a_cut_reply_names_its_limit_and_lasts_only_if_that_is_ours(serve, connect, provider):
    server = serve(in_turn(Ending("max_tokens", [thinking("Hmm.")])))
    gateway = connect(server, provider=provider, max_tokens=900)
    reply = ask(gateway)
    assert reply.detail.endswith("900 tokens, before any answer. The limit is model.max_tokens.")
    server.dialect = dialects.Dialect()
    server.dialect.usage = lambda usage: usage | {"output_tokens": 70}
    early = ask(gateway, system="long")
    assert (reply.lasting, early.lasting, early.stop) == (True, False, "max_tokens")


@pytest.mark.parametrize(
    "arguments",
    [
        '{"beliefs": "[0.9, 0.1]", "reason": "[1]"}',
        json.dumps('{"beliefs": [0.9, 0.1], "reason": "[1]"}'),
        json.dumps({"arguments": '{"beliefs": [0.9, 0.1], "reason": "[1]"}'}),
    ],
)
def test_arguments_encoded_twice_are_read(serve, connect, provider, arguments):
    gateway = connect(serve(in_turn([raw_tool_call("rule", arguments)])), provider=provider)
    (use,) = ask(gateway, "judge", tools=[RULE]).tool_calls
    assert use["input"] == {"beliefs": [0.9, 0.1], "reason": "[1]"}


def test_a_value_whose_type_is_a_reference_is_read_by_that_type():
    class Period(BaseModel):
        kind: str

    class Arguments(BaseModel):
        period: Period
        before: Period | None
        level: StrEnum("Level", {"low": "1"})

    tools = [{"name": "sum", "input_schema": Arguments.model_json_schema()}]
    period = {"kind": "week"}
    came = {"period": json.dumps(period), "before": json.dumps(period), "level": "1"}
    assert as_declared("sum", came, tools) == {"period": period, "before": period, "level": "1"}
    tools[0]["input_schema"]["$defs"]["Period"] = {"$ref": "#/$defs/Period"}
    assert as_declared("sum", came, tools) == came


@given(st.lists(st.floats(0, 1)), st.text())
def test_sound_arguments_are_left_as_they_are(beliefs, reason):
    sound = {"beliefs": beliefs, "reason": reason, "undeclared": reason}
    assert as_declared("rule", sound, [RULE]) == sound


@pytest.mark.parametrize(
    "text",
    [
        '<tool_call>\n{"name": "rule", "arguments": {"beliefs": [1]}}\n</tool_call>',
        '```json\n{"name": "rule", "parameters": {}}\n```',
        "<function=rule>\n<parameter=beliefs>[1]</parameter></function>",
        '[TOOL_CALLS]rule[ARGS]{"beliefs": [1]}',
        "<|tool_call>call:rule{beliefs:[1]}<tool_call|>",
        "<|tool_call_start|>[rule(beliefs=[1])]<|tool_call_end|>",
        "<function_calls>rule(beliefs=[1])</function_calls>",
        "<\uff5ctool▁call▁begin\uff5c>rule<\uff5ctool▁sep\uff5c>{}",
        "function<\uff5ctool▁sep\uff5c>rule\n```json\n{}\n```",
    ],
)
def test_a_call_written_as_text_is_named_at_once(serve, connect, text):
    server = serve(in_turn(text))
    gateway = connect(server, provider="openai")
    reply = ask(gateway, "judge", tools=[RULE])
    assert (reply.stop, reply.lasting, len(server.requests)) == ("rejected", False, 1)
    assert "wrote its call of `rule` as text" in reply.detail
    assert ask(gateway, tools=[RULE], system="A harness may parse it.").stop == "end"
    server.answers_probes, server.respond = False, in_turn(text.replace("rule", "ping"))
    with pytest.raises(BadInput, match="tool-call parser"):
        gateway.check_roles()


def test_a_server_that_cuts_prompts_stops_the_run(serve, connect, provider, tmp_path):
    gateway = connect(serve(in_turn("ok"), dialects.Truncating()), provider=provider)
    with pytest.raises(BadInput, match=r"read 2,050 tokens.*OLLAMA_CONTEXT_LENGTH"):
        gateway.ask(call("Which of the cities has the most orders? " * 450))
    assert not list(tmp_path.rglob("replies/*/*.json"))
    # Padding and rules take few tokens for their length, so a low count proves nothing.
    assert gateway.ask(call(f"| cell {' ' * 80}| {'-' * 80}\n" * 300)).text == "ok"


@pytest.mark.parametrize(
    "said",
    [
        "Your chosen model requires moderation and your input was flagged",
        "Request blocked: prompt injection patterns detected",
        "Request blocked by content filter: [EMAIL]",
    ],
)
def test_moderation_refuses_one_request_and_not_the_key(serve, connect, said):
    server = serve(in_turn(Status(403, said)))
    reply = ask(connect(server, provider="openai"))
    assert (reply.stop, len(server.requests)) == ("refusal", 1)
    assert said in reply.detail
