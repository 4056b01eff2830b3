"""What the three translations share. Messages come out in the shape that `Request` has."""

import json
import re
from collections.abc import Callable, Iterable

from tthe.util.values import Json

ANY_JSON = "Reply with one JSON object, and nothing else."

Kept = Callable[[str], tuple[Json, Json]]
"""Gives an earlier request, whole, and its response, by the response's id."""


class NeedsOutside(ValueError):
    """The request would have the provider fetch, search or keep something."""


def text(value: str) -> Json:
    return {"type": "text", "text": value}


def image(url: str) -> Json:
    match = re.match(r"data:(image/[\w.+-]+);base64,", url)
    if not match:
        raise NeedsOutside("an image by address. Send its bytes instead")
    source = {"type": "base64", "media_type": match[1], "data": url[match.end() :]}
    return {"type": "image", "source": source}


def tool_use(call_id: str, name: str, arguments: str) -> Json:
    given = json.loads(arguments or "{}")
    return {"type": "tool_use", "id": call_id, "name": name, "input": given}


def tool_result(call_id: str, blocks: list[Json]) -> Json:
    return {"type": "tool_result", "tool_use_id": call_id, "content": _shortest(blocks)}


def tool(name: str, description: str | None, schema: Json) -> Json:
    schema = schema or {"type": "object", "properties": {}}
    return {"name": name, "description": description or "", "input_schema": schema}


def provider_tool(kind: str) -> NeedsOutside:
    return NeedsOutside(f"the provider's own tool `{kind}`. Give the agent a function in its place")


def tool_choice(choice: Json) -> Json:
    """From either of OpenAI's APIs."""
    if isinstance(choice, dict):
        return {"type": "tool", "name": choice.get("function", choice)["name"]}
    return {"required": {"type": "any"}, "none": {"type": "none"}}.get(choice)


def conversation(turns: Iterable[tuple[str, list[Json]]]) -> dict[str, Json]:
    """`system` and `messages`, in one spelling, so that all three APIs share cached replies."""
    system: list[str] = []
    merged: list[tuple[str, list[Json]]] = []
    for role, given in turns:
        blocks = [block for block in given if block != text("")]
        if role in ("system", "developer"):
            system += [block["text"] for block in blocks]
        elif merged and merged[-1][0] == role:
            merged[-1][1].extend(blocks)
        elif blocks:
            merged.append((role, blocks))
    messages = [{"role": role, "content": _shortest(blocks)} for role, blocks in merged]
    return {"system": "\n\n".join(system), "messages": messages}


def _shortest(blocks: list[Json]) -> Json:
    if len(blocks) == 1 and blocks[0]["type"] == "text":
        return blocks[0]["text"]
    return blocks or ""


def named_events(events: Iterable[Json]) -> str:
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
