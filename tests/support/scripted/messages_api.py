"""The wire format of Anthropic's Messages API."""

import json

from tests.support.scripted.prompt_cache import LOOKBACK_BLOCKS, Prompt, unmarked
from tests.support.scripted.replies import arguments_of, blocks_of, halves

LOOKBACK = LOOKBACK_BLOCKS


def request_of(body):
    messages = [
        {**message, "content": [unmarked(block) for block in blocks_of(message["content"])]}
        for message in body["messages"]
    ]
    system = "".join(block["text"] for block in blocks_of(body.get("system")))
    tools = [unmarked(tool) for tool in body.get("tools", [])]
    return {**body, "system": system, "messages": messages, "tools": tools}


def prompt_of(body, request):
    return Prompt(body)


def error(kind, message):
    return {"type": "error", "error": {"type": kind, "message": message}}


def whole(model, blocks, reason, usage):
    head = {"id": "msg_scripted", "type": "message", "role": "assistant", "model": model}
    return {**head, "content": blocks, "stop_reason": reason, "usage": usage}


def frame(event):
    return f"event: {event['type']}\ndata: {json.dumps(event)}\n\n"


def frames(model, blocks, reason, usage):
    opening = whole(model, [], None, {**usage, "output_tokens": 1})
    events = [{"type": "message_start", "message": opening}]
    for index, block in enumerate(blocks):
        start, deltas = _pieces(block)
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
        events.append({"type": "content_block_stop", "index": index})
    output = {"output_tokens": usage["output_tokens"]}
    events.append({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": output})
    return [frame(event) for event in [*events, {"type": "message_stop"}]]


def _pieces(block):
    kind = block["type"]
    if kind == "tool_use":
        start = {"type": kind, "id": block["id"], "name": block["name"], "input": {}}
        parts = halves(arguments_of(block))
        return start, [{"type": "input_json_delta", "partial_json": part} for part in parts]
    deltas = [{"type": f"{kind}_delta", kind: part} for part in halves(block[kind])]
    if kind == "thinking":
        deltas.append({"type": "signature_delta", "signature": block["signature"]})
    return {"type": kind, kind: ""}, deltas
