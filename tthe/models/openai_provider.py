"""OpenAI's Chat Completions API, as any compatible server speaks it. Caching is automatic."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

import openai

from tthe.models.faults import Transient
from tthe.models.provider import Order, blocks_of, tool_use
from tthe.models.sdk_provider import LiveProvider
from tthe.models.types import Reply, Stop, Usage
from tthe.util.values import Json

STOPS: dict[str, Stop] = {"length": "max_tokens", "content_filter": "refusal"}
FAILED = ("error", "abort", "insufficient_system_resource")
REASONING_FIELDS = ("reasoning_content", "reasoning")
OPENAI_HOSTS = (".openai.com", ".openai.azure.com")


class OpenAIProvider(LiveProvider):
    path = "/chat/completions"
    sdk: ClassVar[Any] = openai
    client_class: ClassVar[Any] = openai.OpenAI

    def body(self, order: Order) -> dict[str, Json]:
        request = order.call.request
        messages = [{"role": "system", "content": request.system}] if request.system else []
        messages += [part for message in request.messages for part in _translated(message)]
        # OpenAI's reasoning models refuse the old name, and many other servers ignore the new one.
        at_openai = self.client.base_url.host.endswith(OPENAI_HOSTS)
        return {
            "messages": messages,
            "max_completion_tokens" if at_openai else "max_tokens": order.max_tokens,
            "stream_options": {"include_usage": True},
            **({"tools": [_function(tool) for tool in request.tools]} if request.tools else {}),
        }

    def read(self, order: Order, events: Iterable[Json]) -> Reply | None:
        deltas: list[Json] = []
        usage: Json = {}
        reason = None
        for chunk in events:
            usage = chunk.get("usage") or usage
            for choice in (chunk.get("choices") or [])[:1]:
                deltas.append(choice.get("delta") or {})
                reason = choice.get("finish_reason") or reason
        if reason is None:
            return None
        if reason in FAILED:
            raise Transient(f"a reply that the server gave up on ({reason})")
        stop = "refusal" if _joined(deltas, "refusal") else STOPS.get(reason, "end")
        return Reply(content=_content(deltas), stop=stop, usage=_usage(order, usage))


def _function(tool: Json) -> Json:
    described = {"name": tool["name"], "description": tool.get("description", "")}
    return {"type": "function", "function": {**described, "parameters": tool["input_schema"]}}


def _text(blocks: list[Json]) -> str:
    return "\n\n".join(block["text"] for block in blocks if block["type"] == "text")


def _translated(message: Json) -> Iterator[Json]:
    blocks = blocks_of(message["content"])
    translated = {"role": message["role"], "content": _text(blocks)}
    for block in blocks:
        if block["type"] == "tool_result":
            result = _text(blocks_of(block.get("content", "")))
            yield {"role": "tool", "tool_call_id": block["tool_use_id"], "content": result}
        elif block["type"] == "tool_use":
            arguments = json.dumps(block["input"], ensure_ascii=False)
            function = {"name": block["name"], "arguments": arguments}
            call = {"id": block["id"], "type": "function", "function": function}
            translated.setdefault("tool_calls", []).append(call)
        elif block["type"] == "thinking" and block.get("signature") in REASONING_FIELDS:
            translated[block["signature"]] = block["thinking"]
    if translated["content"] or "tool_calls" in translated:
        yield translated


def _joined(deltas: list[Json], field: str) -> str:
    return "".join(delta.get(field) or "" for delta in deltas)


def _content(deltas: list[Json]) -> list[Json]:
    # The signature names the field that the reasoning came in, and so goes back in.
    thinking = [
        {"type": "thinking", "thinking": thought, "signature": field}
        for field in REASONING_FIELDS
        if (thought := _joined(deltas, field))
    ]
    calls: dict[Json, list[Json]] = defaultdict(list)
    for delta in deltas:
        for piece in delta.get("tool_calls") or []:
            calls[piece.get("index", piece.get("id"))].append(piece.get("function") or {})
    return [
        *thinking[:1],
        *blocks_of(_joined(deltas, "content") + _joined(deltas, "refusal")),
        *(tool_use(_joined(c, "name"), _joined(c, "arguments")) for c in calls.values()),
    ]


def _usage(order: Order, usage: Json) -> Usage:
    details = usage.get("prompt_tokens_details") or {}
    read, written = details.get("cached_tokens") or 0, details.get("cache_write_tokens") or 0
    return order.usage(
        input_tokens=max(0, (usage.get("prompt_tokens") or 0) - read - written),
        output_tokens=usage.get("completion_tokens") or 0,
        cache_read_tokens=read,
        cache_write_tokens=written,
    )
