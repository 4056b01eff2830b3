"""OpenAI's Responses API, where its current models take tools. The server keeps no state."""

from collections.abc import Iterable, Iterator

from tthe.models.faults import InStream
from tthe.models.provider import Order, blocks_of
from tthe.models.providers.chat import (
    CHOICES,
    format_of,
    function_of,
    image_url,
    text_of,
    usage_of,
)
from tthe.models.providers.tool_calls import arguments_text, tool_use
from tthe.models.types import Reply, Stop
from tthe.util.values import Json

PATH = "/responses"

SHORTEST_REPLY = 16


def body(order: Order) -> dict[str, Json]:
    request = order.call.request
    choice, schema = request.tool_choice, request.schema
    named = choice and {"type": "function", "name": choice.get("name")}
    return {
        "instructions": request.system,
        "input": [item for message in order.conversation for item in items_of(message)],
        "max_output_tokens": max(SHORTEST_REPLY, order.max_tokens),
        "store": False,
        "include": ["reasoning.encrypted_content"],
        # Left unsaid, `strict` would make every optional argument a required one.
        "tools": [{"type": "function", **function_of(t), "strict": False} for t in request.tools],
        "tool_choice": choice and CHOICES.get(choice["type"], named),
        "temperature": request.temperature,
        "top_p": request.top_p,
        "text": schema and {"format": {"type": "json_schema", **format_of(schema)}},
    }


def renamed(extra_body: dict[str, Json]) -> dict[str, Json]:
    """Takes the effort under its Chat Completions name too."""
    extra = dict(extra_body)
    if effort := extra.pop("reasoning_effort", None):
        extra["reasoning"] = {"effort": effort, **extra.get("reasoning", {})}
    return extra


def read(order: Order, events: Iterable[Json]) -> Reply | None:
    items: list[Json] = []
    response = None
    for event in events:
        if event["type"] == "response.output_item.done":
            items.append(event["item"])
        elif event["type"] in ("response.completed", "response.incomplete"):
            response = event["response"]
        elif event["type"] in ("response.failed", "error"):
            raise InStream(event.get("response", event))
    if response is None:
        return None
    items = items or response.get("output") or []
    content, counts = content_of(items), response.get("usage") or {}
    return Reply(
        content=content,
        stop=stop_of(response, items),
        usage=usage_of(order, response.get("model") or "", counts, "input_tokens", "output_tokens"),
        native={"responses": items},
    )


def items_of(message: Json) -> Iterator[Json]:
    if turn := message.get("native", {}).get("responses"):
        yield from turn
        return
    blocks = blocks_of(message["content"])
    for result in (block for block in blocks if block["type"] == "tool_result"):
        output = _parts(blocks_of(result.get("content", "")))
        yield {"type": "function_call_output", "call_id": result["tool_use_id"], "output": output}
    if said := _parts(blocks):
        yield {"role": message["role"], "content": said}
    for use in (block for block in blocks if block["type"] == "tool_use"):
        call = {"call_id": use["id"], "name": use["name"], "arguments": arguments_text(use)}
        yield {"type": "function_call", **call}


def _parts(blocks: list[Json]) -> Json:
    if all(block["type"] != "image" for block in blocks):
        return text_of(blocks)
    return [
        {"type": "input_image", "image_url": image_url(block), "detail": "auto"}
        if block["type"] == "image"
        else {"type": "input_text", "text": block["text"]}
        for block in blocks
        if block["type"] in ("text", "image")
    ]


def content_of(items: list[Json]) -> list[Json]:
    content: list[Json] = []
    for item in items:
        parts = [*(item.get("summary") or []), *(item.get("content") or [])]
        text = "".join(part.get("text") or part.get("refusal") or "" for part in parts)
        if item["type"] == "function_call":
            content.append(tool_use(item["name"], item["arguments"], item["call_id"], content))
            item["call_id"] = content[-1]["id"]
        elif item["type"] == "reasoning" and text:
            content.append({"type": "thinking", "thinking": text, "signature": ""})
        elif item["type"] == "message":
            content += blocks_of(text)
    return content


def stop_of(response: Json, items: list[Json]) -> Stop:
    reason = (response.get("incomplete_details") or {}).get("reason")
    parts = [part for item in items for part in item.get("content") or []]
    if reason == "content_filter" or any(part["type"] == "refusal" for part in parts):
        return "refusal"
    return "max_tokens" if response.get("status") == "incomplete" else "end"
