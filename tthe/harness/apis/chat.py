"""OpenAI's Chat Completions API."""

import json
from collections.abc import Sequence

from tthe.harness.apis import blocks
from tthe.models.types import Reply
from tthe.util.values import Json

STOPS = {"tool_use": "tool_calls", "max_tokens": "length", "refusal": "content_filter"}


def whole(body: Json, kept: blocks.Kept) -> Json:
    return body


def call(body: Json) -> dict[str, Json]:
    if body.get("web_search_options") is not None:
        raise blocks.provider_tool("web_search")
    if body.get("functions"):
        raise ValueError("`functions` cannot be sent. Send `tools`")
    turns = [_turn(message) for message in body["messages"]]
    form = body.get("response_format") or {}
    if form.get("type") == "json_object":
        turns.append(("system", [blocks.text(blocks.ANY_JSON)]))
    stop = body.get("stop") or []
    return {
        **blocks.conversation(turns),
        **{key: body.get(key) for key in ("temperature", "top_p")},
        "max_tokens": body.get("max_completion_tokens") or body.get("max_tokens"),
        "tools": [_tool(tool) for tool in body.get("tools") or []],
        "tool_choice": blocks.tool_choice(body.get("tool_choice")),
        "stop": [stop] if isinstance(stop, str) else stop,
        "form": form.get("json_schema", {}).get("schema"),
    }


def _tool(tool: Json) -> Json:
    if tool["type"] != "function":
        raise blocks.provider_tool(tool["type"])
    function = tool["function"]
    return blocks.tool(function["name"], function.get("description"), function.get("parameters"))


def _turn(message: Json) -> tuple[str, list[Json]]:
    content = message.get("content") or []
    parts = [blocks.text(content)] if isinstance(content, str) else list(map(_part, content))
    if message["role"] == "tool":
        return "user", [blocks.tool_result(message["tool_call_id"], parts)]
    calls = [
        blocks.tool_use(made["id"], made["function"]["name"], made["function"]["arguments"])
        for made in message.get("tool_calls") or []
    ]
    return message["role"], parts + calls


def _part(part: Json) -> Json:
    if part["type"] == "image_url":
        return blocks.image(part["image_url"]["url"])
    if part["type"] in ("text", "refusal"):
        return blocks.text(part[part["type"]])
    raise ValueError(f"a part of type {part['type']} cannot be sent. Send text or images")


def response(body: Json, replies: Sequence[Reply]) -> Json:
    read, written = replies[0].usage.prompt_tokens, sum(r.usage.output_tokens for r in replies)
    return {
        "id": f"chatcmpl-{replies[0].usage.key[:24]}",
        "object": "chat.completion",
        "created": 1,
        "model": body.get("model"),
        "choices": [_choice(index, reply) for index, reply in enumerate(replies)],
        "usage": {
            "prompt_tokens": read,
            "completion_tokens": written,
            "total_tokens": read + written,
        },
    }


def _choice(index: int, reply: Reply) -> Json:
    message: Json = {"role": "assistant", "content": reply.text, "refusal": None}
    if reply.tool_calls:
        message |= {"content": reply.text or None, "tool_calls": list(map(_made, reply.tool_calls))}
    return {"index": index, "message": message, "finish_reason": STOPS.get(reply.stop, "stop")}


def _made(block: Json) -> Json:
    function = {"name": block["name"], "arguments": json.dumps(block["input"], ensure_ascii=False)}
    return {"id": block["id"], "type": "function", "function": function}


def stream(response: Json) -> str:
    """The usage rides on the last choice, since many programs expect a choice in every chunk."""
    pieces = []
    for choice in response["choices"]:
        delta = dict(choice["message"])
        if "tool_calls" in delta:
            delta["tool_calls"] = [{"index": i, **c} for i, c in enumerate(delta["tool_calls"])]
        pieces += [
            {"index": choice["index"], "delta": delta, "finish_reason": None},
            {"index": choice["index"], "delta": {}, "finish_reason": choice["finish_reason"]},
        ]
    common = response | {"object": "chat.completion.chunk", "usage": None}
    chunks = [common | {"choices": [piece]} for piece in pieces]
    chunks[-1]["usage"] = response["usage"]
    return "".join(f"data: {data}\n\n" for data in [*map(json.dumps, chunks), "[DONE]"])
