"""The wire format of OpenAI's Chat Completions API."""

import json

from tests.support.scripted.prompt_cache import Prompt
from tests.support.scripted.replies import arguments_of, blocks_of, halves, thinking

LOOKBACK = 1
REASONS = {
    "end_turn": "stop",
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "refusal": "content_filter",
}


def request_of(body):
    system, messages = "", []
    for message in body["messages"]:
        role = "user" if message["role"] == "tool" else message["role"]
        if role == "system":
            system += message["content"]
        elif messages and messages[-1]["role"] == role:
            messages[-1]["content"] += _blocks(message)
        else:
            messages.append({"role": role, "content": _blocks(message)})
    tools = [dict(tool["function"]) for tool in body.get("tools", [])]
    for tool in tools:
        tool["input_schema"] = tool.pop("parameters")
    length = body.get("max_tokens", body.get("max_completion_tokens"))
    return {**body, "max_tokens": length, "system": system, "messages": messages, "tools": tools}


def _blocks(message):
    if message["role"] == "tool":
        result = {"tool_use_id": message["tool_call_id"], "content": message["content"]}
        return [{"type": "tool_result", **result}]
    blocks = [thinking(message["reasoning_content"])] if message.get("reasoning_content") else []
    parts = blocks_of(message.get("content"))
    blocks += [image_of(p["image_url"]["url"]) if "image_url" in p else p for p in parts]
    for call in message.get("tool_calls", []):
        name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
        blocks.append({"type": "tool_use", "id": call["id"], "name": name, "input": arguments})
    return blocks


def image_of(url):
    kind, _, data = url.removeprefix("data:").partition(";base64,")
    return {"type": "image", "source": {"type": "base64", "media_type": kind, "data": data}}


def prompt_of(body, request):
    """Caching is automatic here: any prefix that was sent before counts."""
    prompt = Prompt(request)
    prompt.breakpoints = range(len(prompt.prefixes))
    return prompt


def error(kind, message):
    return {"error": {"type": kind, "message": message}}


def _usage(usage):
    read, output = usage["cache_read_input_tokens"], usage["output_tokens"]
    return {
        "prompt_tokens": sum(usage.values()) - output,
        "completion_tokens": output,
        "total_tokens": sum(usage.values()),
        "prompt_tokens_details": {"cached_tokens": read},
    }


def whole(model, blocks, reason, usage):
    message = {"role": "assistant", "content": "".join(b.get("text", "") for b in blocks)}
    if calls := [_call(b, arguments_of(b)) for b in blocks if b["type"] == "tool_use"]:
        message["tool_calls"] = calls
    choice = {"index": 0, "message": message, "finish_reason": REASONS.get(reason, reason)}
    return {"id": "scripted", "model": model, "choices": [choice], "usage": _usage(usage)}


def _call(block, arguments):
    function = {"name": block["name"], "arguments": arguments}
    return {"id": block["id"], "type": "function", "function": function}


def frame(event):
    return f"data: {json.dumps(event)}\n\n"


def frames(model, blocks, reason, usage, reshape=list):
    deltas = [{"role": "assistant", "content": None}]
    for block in blocks:
        if field := {"text": "content", "thinking": "reasoning_content"}.get(block["type"]):
            deltas += [{field: part} for part in halves(block[block["type"]])]
    for index, block in enumerate(b for b in blocks if b["type"] == "tool_use"):
        first, rest = halves(arguments_of(block))
        deltas.append({"tool_calls": [{"index": index, **_call(block, first)}]})
        deltas.append({"tool_calls": [{"index": index, "function": {"arguments": rest}}]})
    choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in reshape(deltas)]
    choices.append({"index": 0, "delta": {}, "finish_reason": REASONS.get(reason, reason)})
    head = {"id": "scripted", "object": "chat.completion.chunk", "created": 1, "model": model}
    chunks = [{**head, "choices": [choice]} for choice in choices]
    chunks.append({**head, "choices": [], "usage": _usage(usage)})
    return [*map(frame, chunks), "data: [DONE]\n\n"]
