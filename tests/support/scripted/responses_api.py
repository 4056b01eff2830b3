"""The wire format of OpenAI's Responses API."""

import json

from tests.support.scripted.chat_api import LOOKBACK, error, image_of, prompt_of
from tests.support.scripted.replies import arguments_of, blocks_of, thinking

__all__ = ["LOOKBACK", "error", "frame", "frames", "prompt_of", "request_of", "whole"]

INCOMPLETE = {"max_tokens": "max_output_tokens", "refusal": "content_filter"}


def request_of(body):
    messages = []
    for item in body["input"]:
        role, blocks = _blocks(item)
        if messages and messages[-1]["role"] == role:
            messages[-1]["content"] += blocks
        else:
            messages.append({"role": role, "content": blocks})
    tools = [
        {"name": t["name"], "description": t["description"], "input_schema": t["parameters"]}
        for t in body.get("tools", [])
    ]
    ours = {"system": body.get("instructions", ""), "max_tokens": body.get("max_output_tokens")}
    return {**body, **ours, "messages": messages, "tools": tools}


def _blocks(item):
    kind = item.get("type", "message")
    if kind == "function_call_output":
        result = {"tool_use_id": item["call_id"], "content": item["output"]}
        return "user", [{"type": "tool_result", **result}]
    if kind == "function_call":
        use = {"id": item["call_id"], "name": item["name"], "input": _input(item["arguments"])}
        return "assistant", [{"type": "tool_use", **use}]
    if kind == "reasoning":
        return "assistant", [thinking(part["text"]) for part in item["summary"]]
    return item["role"], [
        image_of(p["image_url"]) if "image_url" in p else {"type": "text", "text": p["text"]}
        for p in blocks_of(item["content"])
    ]


def _input(arguments):
    """This server takes its own arguments back, whatever they are."""
    try:
        return json.loads(arguments)
    except ValueError:
        return arguments


def _item(number, block):
    if block["type"] == "tool_use":
        call = {"call_id": block["id"], "name": block["name"], "arguments": arguments_of(block)}
        return {"type": "function_call", "id": f"fc_{number}", **call}
    if block["type"] == "thinking":
        summary = [{"type": "summary_text", "text": block["thinking"]}]
        sealed = {"encrypted_content": block["signature"]}
        return {"type": "reasoning", "id": f"rs_{number}", "summary": summary, **sealed}
    text = [{"type": "output_text", "text": block["text"], "annotations": []}]
    return {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": text}


def whole(model, blocks, reason, usage):
    output = usage["output_tokens"]
    counts = {
        "input_tokens": sum(usage.values()) - output,
        "input_tokens_details": {"cached_tokens": usage["cache_read_input_tokens"]},
        "output_tokens": output,
    }
    cut = INCOMPLETE.get(reason)
    return {
        "model": model,
        "status": "incomplete" if cut else "completed",
        "incomplete_details": cut and {"reason": cut},
        "output": [_item(number, block) for number, block in enumerate(blocks)],
        "usage": counts,
    }


def frame(event):
    if "error" in event:
        failure = {"code": event["error"]["type"], "message": event["error"]["message"]}
        event = {"type": "response.failed", "response": {"status": "failed", "error": failure}}
    return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n"


def frames(model, blocks, reason, usage):
    response = whole(model, blocks, reason, usage)
    opening = {**response, "status": "in_progress", "output": []}
    events = [
        {"type": f"response.{state}", "response": opening} for state in ("created", "in_progress")
    ]
    events += [{"type": "response.output_item.done", "item": item} for item in response["output"]]
    events.append({"type": f"response.{response['status']}", "response": response})
    return [*map(frame, events)]
