"""Anthropic's Messages API."""

from collections import defaultdict
from collections.abc import Iterable

from tthe.models.provider import Order, blocks_of
from tthe.models.providers.tool_calls import tool_use
from tthe.models.types import Reply, Stop
from tthe.util.values import Json

PATH = "/v1/messages"

STREAMED = {"text", "thinking", "signature", "partial_json"}
STOP_REASONS: dict[str, Stop] = {
    "max_tokens": "max_tokens",
    "refusal": "refusal",
    "model_context_window_exceeded": "context_overflow",
}
COUNTS = {
    "input_tokens": "input_tokens",
    "output_tokens": "output_tokens",
    "cache_read_input_tokens": "cache_read_tokens",
    "cache_creation_input_tokens": "cache_write_tokens",
}


def body(order: Order) -> dict[str, Json]:
    request = order.call.request
    tools, system = [{**tool} for tool in request.tools], blocks_of(request.system)
    messages = [
        {"role": message["role"], "content": content}
        for message in order.conversation
        if (content := blocks_of(message.get("native", {}).get("messages") or message["content"]))
    ]
    for block in _breakpoints(tools, system, messages):
        block["cache_control"] = {"type": "ephemeral"}
    schema = request.schema
    return {
        "max_tokens": order.max_tokens,
        "messages": messages,
        "system": system,
        "tools": tools,
        "tool_choice": request.tool_choice,
        "temperature": request.temperature,
        "top_p": request.top_p,
        # The API refuses a stop sequence of white space alone.
        "stop_sequences": [stop for stop in request.stop if stop.strip()],
        "output_config": schema and {"format": {"type": "json_schema", "schema": schema}},
    }


def read(order: Order, events: Iterable[Json]) -> Reply | None:
    blocks: dict[int, Json] = {}
    pieces: dict[int, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    counts: dict[str, int] = {}
    reason, model = None, ""
    for event in events:
        message = event.get("message", event)
        usage, model = message.get("usage") or {}, message.get("model") or model
        counts |= {ours: usage[theirs] for theirs, ours in COUNTS.items() if usage.get(theirs)}
        if event["type"] == "content_block_start":
            blocks[event["index"]] = event["content_block"]
        elif event["type"] == "content_block_delta":
            for field in event["delta"].keys() & STREAMED:
                pieces[event["index"]][field].append(event["delta"][field])
        elif event["type"] == "message_delta":
            reason = event["delta"].get("stop_reason") or reason
    if reason is None:
        return None
    content: list[Json] = []
    for index in sorted(blocks):
        content += blocks_of([_joined(blocks[index], pieces[index], content)])
    return Reply(
        content=content,
        stop=STOP_REASONS.get(reason, "end"),
        usage=order.usage(**counts, model=model),
        native={"messages": content} if any(b["type"] != "text" for b in content) else None,
    )


def _joined(start: Json, pieces: dict[str, list[str]], earlier: list[Json]) -> Json:
    fields = {name: (start.get(name) or "") + "".join(parts) for name, parts in pieces.items()}
    arguments = fields.pop("partial_json", "") or start.get("input")
    if start["type"] == "tool_use":
        return {**start, **tool_use(start["name"], arguments, start.get("id"), earlier)}
    return {**start, **dict(sorted(fields.items()))}


def _breakpoints(tools: list[Json], system: list[Json], messages: list[Json]) -> list[Json]:
    """The blocks, four at most, that end a prefix which later requests are likely to share."""
    marked = (system or tools)[-1:]
    asked = [message["content"] for message in messages if message["role"] == "user"]
    if asked and len(asked[0]) > 1:
        marked.append(asked[0][0])
    # Writing to the cache costs extra, so a lone question is not marked. A conversation is marked
    # at its previous end too, since the server looks back only 20 blocks from a breakpoint.
    if tools or len(asked) > 1:
        marked += [content[-1] for content in asked[-2:]]
    return marked
