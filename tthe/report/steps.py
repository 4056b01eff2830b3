"""Traces and agents' conversations, in the form that the page's viewer shows."""

import json
from collections.abc import Iterable, Iterator

from tthe.errors import CheckFailed
from tthe.harness.trace import content_text
from tthe.store.files import Blobs
from tthe.store.store import Store
from tthe.util.values import Json, as_text, head_and_tail

TEXT_CHARACTERS = 40_000

Parts = Iterable[tuple[str, str]]
"""Each is a label and a text."""


class Texts:
    """A batch's traces repeat most of their paragraphs, so each is kept once, by number."""

    def __init__(self) -> None:
        self.paragraphs: dict[str, int] = {}
        self._texts: dict[str, list[int]] = {}
        self.records: dict[str, Json] = {}
        self.problems: list[str] = []

    def add(self, store: Store, traces: Iterable[str], talks: Iterable[str | None]) -> None:
        for blobs, keys in ((store.traces, traces), (store.transcripts, talks)):
            for key in dict.fromkeys(filter(None, keys)):
                self.records[key] = self._record(blobs, key)

    def _record(self, blobs: Blobs, key: str) -> Json:
        try:
            record = json.loads(blobs.get(key))
        except CheckFailed as error:
            self.problems.append(str(error))
            return {"problem": "This record is missing from the store, or was edited."}
        steps = _trace_steps(record) if "events" in record else _conversation_steps(record)
        return {
            "steps": [
                [kind, title, [[label, self.numbers(text)] for label, text in parts if text]]
                for kind, title, parts in steps
            ],
        }

    def numbers(self, text: str) -> list[int]:
        if text not in self._texts:
            known, own = self.paragraphs, head_and_tail(text, TEXT_CHARACTERS).split("\n\n")
            self._texts[text] = [known.setdefault(paragraph, len(known)) for paragraph in own]
        return self._texts[text]


def _trace_steps(trace: Json) -> Iterator[tuple[str, str, Parts]]:
    for event in trace["events"]:
        if event["kind"] == "llm":
            title = "Model call" + ", continuing the one before" * ("earlier" in event)
            yield "model", title, _call_parts(event)
        elif event["kind"] == "tool":
            given = [(name, as_text(value)) for name, value in event["arguments"].items()]
            yield "tool", f"ctx.{event['name']}", [*given, ("result", _lines(event["result"]))]
        else:
            yield "log", "Log", [("text", event["text"])]
    if trace["output"]:
        yield "log", "Printed", [("text", trace["output"])]
    if trace["status"] != "ok":
        yield "failure", f"Failed: {trace['status']}", [("detail", trace["detail"])]


def _call_parts(event: Json) -> Parts:
    yield "system", event["system"]
    yield "tools", ", ".join(tool["name"] for tool in event["tools"])
    yield from ((item["role"], content_text(item["content"])) for item in event["messages"])
    yield from _content_parts("reply", event["reply"])
    yield "not sent", ", ".join(event.get("dropped", ()))
    if event["stop"] not in ("end", "tool_use"):
        yield "stopped", f"{event['stop']} {event.get('detail', '')}"


def _lines(result: Json) -> str:
    if not isinstance(result, dict):
        return as_text(result)
    return "\n".join(f"{name}:{_value(value)}" for name, value in result.items()) or "{}"


def _value(value: Json) -> str:
    """Rows get a line each."""
    if isinstance(value, list) and value and isinstance(value[0], list | dict):
        return "".join(f"\n  {as_text(row)}" for row in value)
    return f" {as_text(value)}"


def _conversation_steps(talk: Json) -> Iterator[tuple[str, str, Parts]]:
    yield "log", "Instructions", [("system", talk["system"]), ("tools", ", ".join(talk["tools"]))]
    for message in talk["messages"]:
        if message["role"] == "assistant":
            yield "model", "The agent", _content_parts("reply", message["content"])
        else:
            yield "tool", "To the agent", [("text", content_text(message["content"]))]


def _content_parts(label: str, content: Json) -> Parts:
    """Each argument of a tool call is a part of its own, so that code reads as code."""
    for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
        if block["type"] == "tool_use":
            yield "calls", block["name"]
            yield from _argument_parts(block["input"])
        else:
            yield label, content_text([block])


def _argument_parts(arguments: Json) -> Parts:
    for name, value in arguments.items() if isinstance(arguments, dict) else [("", arguments)]:
        if isinstance(value, dict) and value:
            yield from ((key, as_text(inner)) for key, inner in value.items())
        else:
            yield name, as_text(value)
