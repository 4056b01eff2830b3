"""The record of one solve, which the host writes.

Events, in an order that does not depend on which concurrent call finished first:

- `{"kind": "llm", "system", "messages", "tools", "reply", "stop", "detail"}`. Where a call
  continues the one before it, `earlier` counts the messages that they share, and only the rest is
  kept. `dropped` names settings that the endpoint would not take. Images lose their data.
- `{"kind": "tool", "name", "arguments", "result"}`
- `{"kind": "log", "text"}`
"""

from collections.abc import Sequence

from pydantic import BaseModel

from tthe.models.types import Reply, Request, Usage
from tthe.util.values import Json, as_text, sha256

OK = "ok"


class Trace(BaseModel):
    task_id: str
    harness: str
    status: str
    """`ok`, or the name of the harness's failure."""
    detail: str = ""
    answer: str = ""
    """Some failures leave one, such as a reply that was cut off."""
    events: list[Json]
    output: str = ""
    usage: list[Usage]
    working_seconds: float
    waiting_seconds: float

    def steps(self) -> str:
        """The events as text, for people and agents."""
        parts = [_event_text(number, event) for number, event in enumerate(self.events, 1)]
        return "\n\n".join(parts + [f"## printed\n{self.output}"] * bool(self.output))


def model_event(request: Request, reply: Reply) -> Json:
    event = {
        "kind": "llm",
        "system": request.system,
        "messages": _without_image_data(request.messages),
        "tools": request.tools,
        "reply": reply.content,
        "stop": reply.stop,
        "detail": reply.detail,
    }
    return event | {"dropped": reply.dropped} if reply.dropped else event


def _without_image_data(parts: Sequence[Json]) -> list[Json]:
    def slim(part: Json) -> Json:
        if part.get("type") == "image":
            return {"type": "image", "sha256": sha256(part["source"]["data"])}
        inner = part.get("content")
        return part | {"content": _without_image_data(inner)} if isinstance(inner, list) else part

    return list(map(slim, parts))


def without_repeats(events: Sequence[Json]) -> list[Json]:
    """An agent loop sends its whole conversation each turn, which would make a trace quadratic."""
    result: list[Json] = []
    opening, known = None, list[Json]()
    for event in events:
        if event["kind"] != "llm":
            result.append(event)
            continue
        messages = event["messages"]
        shared = len(known) if opening == (event["system"], event["tools"]) else 0
        if shared and len(messages) > shared and messages[:shared] == known:
            result.append(
                {
                    **event,
                    "system": "",
                    "tools": [],
                    "earlier": shared,
                    "messages": messages[shared:],
                }
            )
        else:
            result.append(event)
        opening, known = (event["system"], event["tools"]), messages
    return result


def content_text(content: Json) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(filter(None, map(_block_text, content)))


def _block_text(block: Json) -> str:
    if block["type"] == "tool_use":
        return f"calls {block['name']}({as_text(block['input'])})"
    if block["type"] == "tool_result":
        return f"tool result: {content_text(block.get('content', ''))}"
    if block["type"] == "image":
        return "(an image)"
    return str(block["text"]) if block["type"] == "text" else ""


def _event_text(number: int, event: Json) -> str:
    if event["kind"] == "log":
        return f"## {number}. log\n{event['text']}"
    if event["kind"] == "tool":
        call = f"ctx.{event['name']}({as_text(event['arguments']) if event['arguments'] else ''})"
        return f"## {number}. {call}\n{as_text(event['result'])}"
    lines = [f"## {number}. model call" + ", continuing the one before" * ("earlier" in event)]
    lines += [f"[system] {event['system']}"] * bool(event["system"])
    lines += [f"[tools] {', '.join(t['name'] for t in event['tools'])}"] * bool(event["tools"])
    lines += [f"[{m['role']}] {content_text(m['content'])}" for m in event["messages"]]
    lines += [
        f"[sent without `{name}`, which the model refuses]" for name in event.get("dropped", ())
    ]
    lines.append(f"[reply] {content_text(event['reply'])}")
    if event["stop"] not in ("end", "tool_use"):
        lines.append(f"[the reply stopped with: {event['stop']}] {event.get('detail', '')}".strip())
    return "\n".join(lines)
