"""Anthropic's Messages API."""

import json
from collections.abc import Iterator, Sequence

from tthe.harness.apis import blocks
from tthe.models.types import Reply
from tthe.util.values import Json

STOPS = {"tool_use": "tool_use", "max_tokens": "max_tokens", "refusal": "refusal"}


def whole(body: Json, kept: blocks.Kept) -> Json:
    """A thread, as the SDK's tool runner uses, sends only what is new."""
    if not (previous := (body.get("thread") or {}).get("previous_message_id")):
        return body
    request, response = kept(previous)
    said = {"role": "assistant", "content": response["content"]}
    held = {key: request[key] for key in ("system", "tools") if key in request}
    return held | body | {"messages": [*request["messages"], said, *body["messages"]]}


def call(body: Json) -> dict[str, Json]:
    turns = [("system", body.get("system")), *((m["role"], m["content"]) for m in body["messages"])]
    form = (body.get("output_config") or {}).get("format") or body.get("output_format") or {}
    choice = body.get("tool_choice") or {"type": "auto"}
    kept = {key: choice[key] for key in ("type", "name") if key in choice}
    return {
        **blocks.conversation((role, _content(content)) for role, content in turns),
        **{key: body.get(key) for key in ("max_tokens", "temperature", "top_p")},
        "tools": [_tool(tool) for tool in body.get("tools") or []],
        "tool_choice": None if choice["type"] == "auto" else kept,
        "stop": body.get("stop_sequences") or [],
        "form": form.get("schema"),
    }


def _tool(tool: Json) -> Json:
    if "input_schema" not in tool:
        raise blocks.provider_tool(tool["type"])
    return blocks.tool(tool["name"], tool.get("description"), tool["input_schema"])


def _content(content: Json) -> list[Json]:
    if not isinstance(content, list):
        return [blocks.text(content)] if content else []
    return [block for given in content for block in _block(given)]


def _block(block: Json) -> list[Json]:
    match block:
        case {"type": "text"}:
            return [blocks.text(block["text"])]
        case {"type": "tool_use"}:
            return [{key: block[key] for key in ("type", "id", "name", "input")}]
        case {"type": "tool_result"}:
            result = blocks.tool_result(block["tool_use_id"], _content(block.get("content")))
            return [result | {"is_error": True} if block.get("is_error") else result]
        case {"type": "image", "source": {"type": "base64", "media_type": kind, "data": data}}:
            return [blocks.image(f"data:{kind};base64,{data}")]
        case {"type": "document", "source": {"type": "text", "data": data}}:
            return _content(block.get("title")) + _content(data)
        case {"type": "thinking" | "redacted_thinking"}:
            return []
        case {"source": {"type": "url" | "file"}}:
            raise blocks.NeedsOutside("a file or an image by address. Send its bytes instead")
    raise ValueError(f"a block of type {block['type']} cannot be sent. Send text or images")


def response(body: Json, replies: Sequence[Reply]) -> Json:
    (reply,) = replies
    usage = reply.usage
    return {
        "id": f"msg_{usage.key[:24]}",
        "type": "message",
        "role": "assistant",
        "model": body.get("model"),
        "content": _content(reply.text) + _content(reply.tool_calls) or [blocks.text("")],
        "stop_reason": STOPS.get(reply.stop, "end_turn"),
        "stop_sequence": None,
        "usage": {"input_tokens": usage.prompt_tokens, "output_tokens": usage.output_tokens},
    }


def stream(response: Json) -> str:
    return blocks.named_events(_events(response))


def _events(response: Json) -> Iterator[Json]:
    usage = response["usage"] | {"output_tokens": 0}
    begun = response | {"content": [], "stop_reason": None, "usage": usage}
    yield {"type": "message_start", "message": begun}
    for index, block in enumerate(response["content"]):
        if block["type"] == "text":
            empty, delta = blocks.text(""), {"type": "text_delta", "text": block["text"]}
        else:
            empty = block | {"input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    ending = {"stop_reason": response["stop_reason"], "stop_sequence": None}
    yield {"type": "message_delta", "delta": ending, "usage": response["usage"]}
    yield {"type": "message_stop"}
