"""The real SDKs in a guest, answered by a solver that speaks either protocol."""

import json
import textwrap
import threading

import pytest

from tests.support.scripted.agents import tool_results
from tests.support.scripted.replies import thinking
from tests.support.scripted.server import Ending, Status, text_of, tool_call

PRELUDE = """\
import asyncio, json, anthropic, openai, pydantic
claude, gpt = anthropic.Anthropic(), openai.OpenAI()
SCHEMA = {"type": "object", "properties": {"number": {"type": "integer"}}}
PIXEL = "iVBORw0KGgo="
class Order(pydantic.BaseModel):
    number: int
def answer(prompt):
    said = [{"role": "user", "content": prompt}]
"""
LOOPS = {
    "messages": """
        tools = [{"name": "find", "description": "Finds.", "input_schema": SCHEMA}]
        def ask(**request):
            if not STREAM:
                return claude.messages.create(**request)
            with claude.messages.stream(**request) as stream:
                return stream.get_final_message()
        while (reply := ask(model="m", max_tokens=99, system="Help.", messages=said, tools=tools)).stop_reason == "tool_use":
            calls = [block for block in reply.content if block.type == "tool_use"]
            results = [{"type": "tool_result", "tool_use_id": c.id, "content": f"{c.input['number']} left"} for c in calls]
            said += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": results}]
        return reply.content[0].text
    """,  # noqa: E501
    "chat": """
        tools = [{"type": "function", "function": {"name": "find", "description": "Finds.", "parameters": SCHEMA}}]
        said.insert(0, {"role": "system", "content": "Help."})
        def ask(**request):
            if not STREAM:
                return gpt.chat.completions.create(**request)
            with gpt.chat.completions.stream(**request) as stream:
                return stream.get_final_completion()
        while (reply := ask(model="m", max_tokens=99, messages=said, tools=tools).choices[0].message).tool_calls:
            said.append(reply)
            said += [{"role": "tool", "tool_call_id": c.id, "content": f"{json.loads(c.function.arguments)['number']} left"} for c in reply.tool_calls]
        return reply.content
    """,  # noqa: E501
    "responses": """
        tools = [{"type": "function", "name": "find", "description": "Finds.", "parameters": SCHEMA}]
        def ask(**request):
            if not STREAM:
                return gpt.responses.create(**request)
            with gpt.responses.stream(**request) as stream:
                return stream.get_final_response()
        more = {}
        while not (reply := ask(model="m", max_output_tokens=99, instructions="Help.", input=said, tools=tools, **more)).output_text.endswith("left"):
            results = [{"type": "function_call_output", "call_id": c.call_id, "output": f"{json.loads(c.arguments)['number']} left"} for c in reply.output if c.type == "function_call"]
            said, more = (results, {"previous_response_id": reply.id}) if STREAM else (said + reply.output + results, {})
        return reply.output_text
    """,  # noqa: E501
}


def run(solver, body):
    return solver.solve(
        edits={"agent.py": PRELUDE + textwrap.indent(textwrap.dedent(body), "    ")}
    )


def finder(request):
    if results := tool_results(request):
        return " and ".join(results)
    looking = {"type": "text", "text": "Looking."}
    return [thinking("Hm."), looking, tool_call("find", number=7), tool_call("find", number=8)]


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
def test_a_tool_loop_works_in_every_api_and_is_paid_for_once(agent, provider):
    solver = agent(finder, provider=provider)
    for api, loop in LOOPS.items():
        for stream in (False, True):
            trace = run(solver, loop.replace("STREAM", str(stream)))
            assert (trace.status, trace.answer) == ("ok", "7 left and 8 left"), (api, trace.detail)
            assert [event["stop"] for event in trace.events] == ["tool_use", "end"]
    first, second = solver.server.requests
    assert (first["system"], first["model"], first["max_tokens"]) == ("Help.", "scripted", 99)
    if provider == "anthropic":
        assert second["messages"][1]["content"][0]["signature"] == "signed"


def test_the_sdk_s_own_tool_runner_keeps_its_whole_conversation(agent):
    body = """
    @anthropic.beta_tool
    def find(number: int) -> str:
        return f"{number} left"
    request = {"model": "m", "max_tokens": 99, "system": "Help.", "messages": said}
    return claude.beta.messages.tool_runner(tools=[find], **request).until_done().content[0].text
    """
    solver = agent(finder)
    assert run(solver, body).answer == "7 left and 8 left"
    first, second = solver.server.requests
    assert (second["system"], second["tools"]) == ("Help.", first["tools"])
    assert [turn["role"] for turn in second["messages"]] == ["user", "assistant", "user"]


@pytest.mark.parametrize(
    "call",
    [
        "claude.messages.parse(model='m', max_tokens=9, messages=said, output_format=Order)"
        ".parsed_output",
        "gpt.chat.completions.parse(model='m', messages=said, response_format=Order)"
        ".choices[0].message.parsed",
        "gpt.responses.parse(model='m', input=prompt, text_format=Order).output_parsed",
    ],
)
def test_structured_output(agent, call):
    solver = agent(lambda request: '{"number":7}')
    assert json.loads(run(solver, f"return {call}").answer) == {"number": 7}
    (request,) = solver.server.requests
    assert "number" in request["output_config"]["format"]["schema"]["properties"]


@pytest.mark.parametrize(
    "body",
    [
        """
        source = {"type": "base64", "media_type": "image/png", "data": PIXEL}
        claude.messages.create(
            model="m", max_tokens=9, stop_sequences=["END"],
            messages=[{"role": "user", "content": [{"type": "image", "source": source}]}],
            tools=[{"name": "find", "input_schema": SCHEMA}],
            tool_choice={"type": "tool", "name": "find"},
        )
        """,
        """
        image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + PIXEL}}
        gpt.chat.completions.create(
            model="m", stop="END", messages=[{"role": "user", "content": [image]}],
            tools=[{"type": "function", "function": {"name": "find", "parameters": SCHEMA}}],
            tool_choice={"type": "function", "function": {"name": "find"}},
        )
        """,
    ],
)
def test_images_stop_sequences_and_tool_choice_reach_the_solver(agent, body):
    solver = agent()
    trace = run(solver, body + "return 'done'")
    (request,) = solver.server.requests
    assert request["messages"][0]["content"][0]["source"]["data"] == "iVBORw0KGgo="
    assert (request["stop_sequences"], request["tool_choice"]["name"]) == (["END"], "find")
    assert "iVBOR" not in trace.model_dump_json()
    assert "(an image)" in trace.steps()


def test_async_calls_overlap_and_keep_their_order(agent):
    together = threading.Barrier(3, timeout=60)

    def respond(request):
        together.wait()
        return text_of(request).upper()

    body = """
    import concurrent.futures, time
    class Unfair(concurrent.futures.ThreadPoolExecutor):
        delays = [0, 0.1, 0.2]
        def submit(self, work):
            return super().submit(lambda delay=self.delays.pop(): time.sleep(delay) or work())
    async def all_three(client=openai.AsyncOpenAI()):
        asyncio.get_running_loop().set_default_executor(Unfair())
        replies = await asyncio.gather(*(client.responses.create(model="m", input=c) for c in "cab"))
        return "".join(reply.output_text for reply in replies)
    return all_three()
    """  # noqa: E501
    trace = run(agent(respond), body)
    assert trace.answer == "CAB", trace.detail
    assert [event["messages"][0]["content"] for event in trace.events] == list("cab")


def test_n_choices_are_n_replies(agent):
    solver = agent()
    body = "return len(gpt.chat.completions.create(model='m', messages=said, n=3).choices)"
    assert (run(solver, body).answer, len(solver.server.requests)) == ("3", 3)


ASK = "claude.messages.create(model='m', max_tokens=9, messages=said).content[0].text"


@pytest.mark.parametrize(
    ("body", "reply", "status", "words"),
    [
        (f"while True: {ASK}", "Again.", "limit_reached", "3 model calls"),
        (f"return {ASK}", Status(400, "prompt is too long: 9 tokens"), "context_overflow", "9 tok"),
        (f"return {ASK}", Ending("max_tokens", "It is"), "cut_off", "max_tokens"),
    ],
)
def test_limits_and_bad_replies_have_their_status(agent, body, reply, status, words):
    solver = agent(lambda r: reply if "order 7" in text_of(r) else "OK", limits={"model_calls": 3})
    trace = run(solver, body)
    assert trace.status == status
    assert words in trace.detail


@pytest.mark.parametrize(
    "request_",
    [
        "input=prompt, conversation='kept'",
        "input=prompt, tools=[{'type': 'web_search'}]",
        "input=[{'role': 'user', 'content': [{'type': 'input_image', 'image_url': 'a.png'}]}]",
    ],
)
def test_the_provider_fetches_nothing_for_an_agent(agent, request_):
    solver = agent()
    trace = run(solver, f"return gpt.responses.create(model='m', {request_}).output_text")
    assert (trace.status, solver.server.requests) == ("needs_outside", [])
