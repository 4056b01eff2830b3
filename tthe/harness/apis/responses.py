"""OpenAI's Responses API."""

import json
from collections.abc import Iterator, Sequence

from tthe.harness.apis import blocks
from tthe.models.types import Reply
from tthe.util.values import Json

INCOMPLETE = {"max_tokens": "max_output_tokens", "refusal": "content_filter"}


def _items(body: Json) -> list[Json]:
    given = body.get("input") or []
    return [{"role": "user", "content": given}] if isinstance(given, str) else list(given)


def whole(body: Json, kept: blocks.Kept) -> Json:
    if not (previous := body.get("previous_response_id")):
        return body
    request, response = kept(previous)
    return body | {"input": _items(request) + response["output"] + _items(body)}


def call(body: Json) -> dict[str, Json]:
    turns = [("system", _content(body.get("instructions"))), *map(_turn, _items(body))]
    form = (body.get("text") or {}).get("format") or {}
    if form.get("type") == "json_object":
        turns.append(("system", [blocks.text(blocks.ANY_JSON)]))
    return {
        **blocks.conversation(turns),
        **{key: body.get(key) for key in ("temperature", "top_p")},
        "max_tokens": body.get("max_output_tokens"),
        "tools": [_tool(tool) for tool in body.get("tools") or []],
        "tool_choice": blocks.tool_choice(body.get("tool_choice")),
        "form": form.get("schema"),
    }


def _tool(tool: Json) -> Json:
    if tool["type"] != "function":
        raise blocks.provider_tool(tool["type"])
    return blocks.tool(tool["name"], tool.get("description"), tool.get("parameters"))


def _turn(item: Json) -> tuple[str, list[Json]]:
    match item.get("type") or "message":
        case "message":
            return item["role"], _content(item["content"])
        case "function_call":
            return "assistant", [blocks.tool_use(item["call_id"], item["name"], item["arguments"])]
        case "function_call_output":
            return "user", [blocks.tool_result(item["call_id"], _content(item["output"]))]
        case "reasoning":
            return "assistant", []
    raise ValueError(f"an item of type {item['type']} cannot be sent")


def _content(content: Json) -> list[Json]:
    return [blocks.text(content)] if isinstance(content, str) else list(map(_part, content or []))


def _part(part: Json) -> Json:
    if part["type"] == "input_image":
        return blocks.image(part.get("image_url") or "")
    if part["type"] in ("input_text", "output_text", "refusal"):
        return blocks.text(part.get("text") or part.get("refusal") or "")
    raise ValueError(f"a part of type {part['type']} cannot be sent. Send text or images")


def response(body: Json, replies: Sequence[Reply]) -> Json:
    (reply,) = replies
    usage, reason = reply.usage, INCOMPLETE.get(reply.stop)
    said = [_said(reply)] if reply.text or not reply.tool_calls else []
    return {
        "id": f"resp_{usage.key[:24]}",
        "object": "response",
        "created_at": 1,
        "model": body.get("model"),
        "status": "incomplete" if reason else "completed",
        "incomplete_details": {"reason": reason} if reason else None,
        "output": said + [_made(block) for block in reply.tool_calls],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "text": {"format": {"type": "text"}},
        "usage": {
            "input_tokens": usage.prompt_tokens,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": usage.output_tokens,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": usage.tokens,
        },
    }


def _said(reply: Reply) -> Json:
    return {
        "type": "message",
        "id": f"msg_{reply.usage.key[:24]}",
        "role": "assistant",
        "status": "completed",
        "content": [{"type": "output_text", "text": reply.text, "annotations": []}],
    }


def _made(block: Json) -> Json:
    return {
        "type": "function_call",
        "id": f"fc_{block['id']}",
        "call_id": block["id"],
        "name": block["name"],
        "arguments": json.dumps(block["input"], ensure_ascii=False),
        "status": "completed",
    }


def stream(response: Json) -> str:
    return blocks.named_events(
        {"type": f"response.{kind}", "sequence_number": number, **fields}
        for number, (kind, fields) in enumerate(_events(response))
    )


def _events(response: Json) -> Iterator[tuple[str, Json]]:
    begun = {"response": response | {"status": "in_progress", "output": [], "usage": None}}
    yield "created", begun
    yield "in_progress", begun
    for index, item in enumerate(response["output"]):
        is_text = item["type"] == "message"
        blank: Json = {"content": []} if is_text else {"arguments": ""}
        empty = item | blank | {"status": "in_progress"}
        yield "output_item.added", {"output_index": index, "item": empty}
        for kind, fields in _text_events(item) if is_text else _call_events(item):
            yield kind, {"item_id": item["id"], "output_index": index, **fields}
        yield "output_item.done", {"output_index": index, "item": item}
    yield response["status"], {"response": response}


def _text_events(item: Json) -> Iterator[tuple[str, Json]]:
    (part,) = item["content"]
    yield "content_part.added", {"content_index": 0, "part": part | {"text": ""}}
    yield "output_text.delta", {"content_index": 0, "delta": part["text"], "logprobs": []}
    yield "output_text.done", {"content_index": 0, "text": part["text"], "logprobs": []}
    yield "content_part.done", {"content_index": 0, "part": part}


def _call_events(item: Json) -> Iterator[tuple[str, Json]]:
    yield "function_call_arguments.delta", {"delta": item["arguments"]}
    yield "function_call_arguments.done", {"name": item["name"], "arguments": item["arguments"]}
