"""The record of one solve, which the host writes.

Events, in an order that does not depend on which concurrent call finished first:

- `{"kind": "llm", "system", "messages", "tools", "reply", "stop"}`. Where a call continues the
  one before it, `earlier` counts the messages that they share, and only the rest is kept.
- `{"kind": "tool", "name", "arguments", "result"}`
- `{"kind": "log", "text"}`
"""

from collections.abc import Sequence

from pydantic import BaseModel

from tthe.models.types import Usage
from tthe.util.values import Json, as_text

OK = "ok"


class Trace(BaseModel):
    task_id: str
    harness: str
    status: str
    """`ok`, or the name of the harness's failure."""
    detail: str = ""
    answer: str = ""
    events: list[Json]
    output: str = ""
    usage: list[Usage]
    working_seconds: float
    waiting_seconds: float

    def steps(self) -> str:
        """The events as text, for people and agents."""
        parts = [_event_text(number, event) for number, event in enumerate(self.events, 1)]
        return "\n\n".join(parts + [f"## printed\n{self.output}"] * bool(self.output))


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
    lines.append(f"[reply] {content_text(event['reply'])}")
    if event["stop"] not in ("end", "tool_use"):
        lines.append(f"[the reply stopped with: {event['stop']}] {event.get('detail', '')}".strip())
    return "\n".join(lines)
