"""Anthropic's Messages API."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, ClassVar

import anthropic

from tthe.models.provider import Order, blocks_of, tool_use
from tthe.models.sdk_provider import LiveProvider
from tthe.models.types import Reply, Stop
from tthe.util.values import Json

STOPS: dict[str, Stop] = {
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


class AnthropicProvider(LiveProvider):
    path = "/v1/messages"
    sdk: ClassVar[Any] = anthropic
    client_class: ClassVar[Any] = anthropic.Anthropic

    def body(self, order: Order) -> dict[str, Json]:
        request = order.call.request
        tools, system = [{**tool} for tool in request.tools], blocks_of(request.system)
        messages = [
            {"role": message["role"], "content": content}
            for message in request.messages
            if (content := blocks_of(message["content"]))
        ]
        for block in _breakpoints(tools, system, messages):
            block["cache_control"] = {"type": "ephemeral"}
        optional = {name: part for name, part in (("system", system), ("tools", tools)) if part}
        return {"max_tokens": order.max_tokens, "messages": messages, **optional}

    def read(self, order: Order, events: Iterable[Json]) -> Reply | None:
        blocks: dict[int, Json] = {}
        pieces: dict[int, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        counts: dict[str, int] = {}
        reason = None
        for event in events:
            usage = event.get("message", event).get("usage") or {}
            counts |= {ours: usage[theirs] for theirs, ours in COUNTS.items() if usage.get(theirs)}
            if event["type"] == "content_block_start":
                blocks[event["index"]] = event["content_block"]
            elif event["type"] == "content_block_delta":
                for field in event["delta"].keys() & {
                    "text",
                    "thinking",
                    "signature",
                    "partial_json",
                }:
                    pieces[event["index"]][field].append(event["delta"][field])
            elif event["type"] == "message_delta":
                reason = event["delta"].get("stop_reason") or reason
        if reason is None:
            return None
        content = blocks_of([_joined(blocks[index], pieces[index]) for index in sorted(blocks)])
        return Reply(content=content, stop=STOPS.get(reason, "end"), usage=order.usage(**counts))


def _joined(start: Json, pieces: dict[str, list[str]]) -> Json:
    fields = {name: (start.get(name) or "") + "".join(parts) for name, parts in pieces.items()}
    if start["type"] != "tool_use":
        return {**start, **dict(sorted(fields.items()))}
    call = tool_use(start["name"], fields.get("partial_json", ""))
    return {**call, "input": call["input"] or start.get("input") or {}}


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
