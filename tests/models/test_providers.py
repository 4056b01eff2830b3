import pytest

from tests.models.support import TOOL, call, converse, in_turn
from tests.support.scripted.replies import raw_tool_call, thinking
from tests.support.scripted.server import Ending, tool_call
from tthe.models.types import Call, Request


def test_text_settings_and_key_cross_the_wire(serve, connect, provider):
    server = serve(lambda request: "naïve ☃ reply")
    gateway = connect(server, provider=provider, extra_body={"top_k": 5})
    request = Request([{"role": "user", "content": "lone \ud800"}], "Be kind.", temperature=0.3)
    reply = gateway.ask(Call("solver", request))
    assert (reply.text, reply.stop) == ("naïve ☃ reply", "end")
    ((seen, usage),) = server.usages
    assert (seen["system"], seen["temperature"], seen["top_k"]) == ("Be kind.", 0.3, 5)
    assert seen["messages"][0]["content"] == [{"type": "text", "text": "lone ?"}]
    assert reply.usage.tokens == sum(usage.values())
    assert [key.split()[-1] for key in server.keys] == ["dummy-key-for-tests"]


def test_each_role_has_its_model_and_limit(serve, connect):
    server = serve(lambda request: "ok")
    gateway = connect(server, proposer="big", grader="fair", max_tokens=10, agent_max_tokens=64_000)
    for role in ("solver", "signal", "proposer", "judge", "grader"):
        gateway.ask(call(role, role))
    assert [(seen["model"], seen["max_tokens"]) for seen in server.requests] == [
        ("scripted", 10),
        ("scripted", 10),
        ("big", 64_000),
        ("scripted", 64_000),
        ("fair", 10),
    ]


def test_two_homes_send_the_same_conversation_with_its_thinking(serve, connect, provider):
    blocks = [thinking("Hmm."), tool_call("probe", sql="é"), tool_call("probe")]
    server = serve(lambda request: blocks)
    for home in ("one", "two"):
        converse(connect(server, home, provider=provider), turns=3)
    assert server.requests[:3] == server.requests[3:]
    _, first, results, second, _ = server.requests[2]["messages"]
    thought, *uses = first["content"]
    assert thought == blocks[0]
    assert [use["input"] for use in uses] == [{"sql": "é"}, {}]
    assert [result["tool_use_id"] for result in results["content"]] == [use["id"] for use in uses]
    assert len({use["id"] for use in uses + second["content"][1:]}) == 4


@pytest.mark.parametrize("arguments", ['{"sql": "SEL', "[1]", '{"n": NaN}'])
def test_malformed_arguments_are_the_models_own_fault(serve, connect, provider, arguments):
    server = serve(lambda request: [raw_tool_call("probe", arguments)])
    messages = converse(connect(server, provider=provider), turns=2)
    assert messages[1]["content"][0]["input"] == {"malformed_arguments": arguments}
    assert len(server.requests) == 2


@pytest.mark.parametrize(("reason", "text"), [("max_tokens", "SEL"), ("refusal", "")])
def test_a_cut_or_refused_reply_says_so(serve, connect, provider, reason, text):
    server = serve(in_turn(Ending(reason, text)))
    reply = connect(server, provider=provider).ask(call())
    assert (reply.stop, reply.text, len(server.requests)) == (reason, text, 1)


@pytest.mark.parametrize("messages", [[{"role": "user"}], [7], [{"role": "user", "content": [1]}]])
def test_a_misshapen_request_is_rejected(serve, connect, provider, messages):
    gateway = connect(serve(lambda request: "ok"), provider=provider)
    assert gateway.ask(Call("solver", Request(messages))).stop == "rejected"


def test_a_long_conversation_is_read_from_the_prompt_cache(serve, connect, provider):
    # More blocks in a turn than the server looks back over.
    server = serve(lambda request: [tool_call("probe", n=n) for n in range(12)])
    gateway = connect(server, provider=provider)
    converse(gateway, turns=5, system="rules " * 1000)
    totals = [sum(usage.values()) - usage["output_tokens"] for _, usage in server.usages]
    assert gateway.spent().usage["proposer"].cache_read_tokens == sum(totals[:-1])


def test_agents_share_their_system_prompt_and_first_block(serve, connect):
    gateway = connect(serve(lambda request: "ok"))

    def tokens_read(*texts):
        content = [{"type": "text", "text": text} for text in texts]
        request = Request([{"role": "user", "content": content}], "rule" * 2000, [TOOL])
        usage = gateway.ask(Call("proposer", request)).usage
        assert all("cache_control" not in block for block in [*content, TOOL])
        return usage.cache_read_tokens

    assert tokens_read("data" * 3000, "repair") == 0
    assert tokens_read("data" * 3000, "explore") > 5000
    assert 2000 < tokens_read("other", "audit") < 2100


def test_a_lone_question_is_not_written_to_the_prompt_cache(serve, connect):
    usage = connect(serve(lambda request: "ok")).ask(call("long" * 2000)).usage
    assert usage.input_tokens > 2000
    assert usage.cache_write_tokens == 0


def test_each_option_of_a_request_is_spelt_as_its_protocol_wants(serve, connect, provider):
    server, schema = serve(in_turn("{}")), {"type": "object", "additionalProperties": False}
    source = {"type": "base64", "media_type": "image/png", "data": "AAAA" * 500_000}
    content = [{"type": "text", "text": "What is it?"}, {"type": "image", "source": source}]
    choice = {"type": "tool", "name": "probe"}
    options = {"top_p": 0.5, "stop": ["END"], "tool_choice": choice, "schema": schema}
    request = Request([{"role": "user", "content": content}], tools=[TOOL], **options)
    extra = {"output_config": {"effort": "low"}}
    gateway = connect(server, provider=provider, extra_body=extra, budget={"tokens": 20_000})
    gateway.ask(Call("solver", request))
    strict = {"name": "reply", "schema": schema, "strict": True}
    expected = {
        "anthropic": {
            "stop_sequences": ["END"],
            "tool_choice": choice,
            "output_config": {"effort": "low", "format": {"type": "json_schema", "schema": schema}},
        },
        "openai": {
            "stop": ["END"],
            "tool_choice": {"type": "function", "function": {"name": "probe"}},
            "response_format": {"type": "json_schema", "json_schema": strict},
        },
        "azure": {
            "tool_choice": {"type": "function", "name": "probe"},
            "text": {"format": {"type": "json_schema", **strict}},
        },
    }[provider] | {"top_p": 0.5, "messages": request.messages}
    assert {field: server.requests[0][field] for field in expected} == expected


def test_the_model_that_the_server_reports_is_kept(serve, connect, provider):
    server = serve(in_turn("ok"))
    server.reports = "a-newer-model"
    for _ in ("live", "cached"):
        assert connect(server, provider=provider).ask(call()).usage.model == "a-newer-model"
