"""Langfuse's exports and OpenTelemetry's GenAI spans, as steps of traces."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tthe.tasks.messages import LIKE_JSON, decoded
from tthe.tasks.spreadsheets import folded
from tthe.util.values import Json

WHOLE, ROOT, INNER = range(3)
"""How near a span is to what the user asked: the trace itself, its root, or a model call in it."""
INDEXED = re.compile(r"gen_ai\.(prompt|completion)\.(\d{1,6})\.(role|content)")
MESSAGE_EVENT = re.compile(r"gen_ai\.(user|assistant)\.message")
OTLP = (("resourceSpans", "scopeSpans", "spans"), ("resourceLogs", "scopeLogs", "logRecords"))


class Span(NamedTuple):
    trace: Json
    session: Json
    depth: int
    start: str
    columns: dict[str, Json]
    """With `input` and `output`."""


Reader = Callable[[dict[str, Json]], Iterator[Span]]


def span_reader(row: dict[str, Json]) -> Reader | None:
    """How to read a file that starts with this row. None if it holds no traces."""
    names = set(map(folded, row))
    if any(outer in row for outer, _, _ in OTLP):
        return _otlp
    if isinstance(row.get("attributes"), dict | list) and _ids(row).keys() >= {"traceid", "spanid"}:
        return _open_telemetry
    is_observation = names >= {"id", "traceid", "type", "starttime"}
    is_trace = names >= {"id", "timestamp", "input", "output", "sessionid", "tags"}
    is_score = names >= {"id", "traceid", "source", "datatype", "value"}
    if is_observation or is_trace or is_score:
        return _langfuse
    return _langfuse_page if any(span_reader(x) is _langfuse for x in _inside(row)[:1]) else None


def _inside(page: dict[str, Json]) -> list[dict[str, Json]]:
    """The rows in a reply of Langfuse's API, or in its download of one trace or session."""
    return _objects([page.get("trace")]) + [
        row for name in ("data", "traces", "observations") for row in _objects(page.get(name))
    ]


def _langfuse_page(page: dict[str, Json]) -> Iterator[Span]:
    return (span for row in _inside(page) for span in _langfuse(row))


def _langfuse(row: dict[str, Json]) -> Iterator[Span]:
    """The table's export spells names in camel case, and the scheduled one in snake case."""
    named = {folded(name): value for name, value in row.items()}
    session, start = named.get("sessionid"), str(named.get("starttime") or named.get("timestamp"))
    if "traceid" not in named:
        yield Span(named.get("id"), session, WHOLE, start, row)
    elif not named.get("parentobservationid") and named.get("type") not in ("TOOL", "EMBEDDING"):
        yield Span(named["traceid"], session, ROOT, start, row)
    elif named.get("type") in ("GENERATION", "AGENT"):
        yield Span(named["traceid"], session, INNER, start, row)


def _otlp(request: dict[str, Json]) -> Iterator[Span]:
    for outer, middle, inner in OTLP:
        for resource in _objects(request.get(outer)):
            for scope in _objects(resource.get(middle)):
                for span in _objects(scope.get(inner)):
                    yield from _open_telemetry(span)


def _open_telemetry(span: dict[str, Json]) -> Iterator[Span]:
    ids, attributes = _ids(span), _attributes(span.get("attributes"))
    if attributes.get("gen_ai.operation.name") in ("embeddings", "execute_tool", "retrieval"):
        return
    told = []
    for event in _objects(span.get("events")):
        said = _attributes(event.get("attributes"))
        if match := MESSAGE_EVENT.fullmatch(str(event.get("name"))):
            told.append({"role": match[1], "content": said.get("content")})
        attributes = said | attributes
    columns = {
        **attributes,
        "input": _content(attributes, "input", "prompt") or told,
        "output": _content(attributes, "output", "completion"),
    }
    session = attributes.get("gen_ai.conversation.id") or attributes.get("session.id")
    depth = INNER if ids.get("parentspanid") or ids.get("parentid") else ROOT
    start = ids.get("starttimeunixnano") or ids.get("starttime") or ids.get("timeunixnano")
    yield Span(
        str(ids.get("traceid") or "").removeprefix("0x"), session, depth, str(start), columns
    )


def _ids(span: dict[str, Json]) -> dict[str, Json]:
    """The Python SDK's own JSON keeps them under `context`."""
    parts = _objects([span, span.get("context")])
    return {folded(name): value for part in parts for name, value in part.items()}


def _content(attributes: dict[str, Json], name: str, older_name: str) -> Json:
    """Before version 1.37 of the conventions, each message had attributes of its own."""
    if whole := attributes.get(f"gen_ai.{name}.messages") or attributes.get(f"gen_ai.{older_name}"):
        return whole
    messages: dict[int, dict[str, Json]] = {}
    for key, value in attributes.items():
        if (match := INDEXED.fullmatch(key)) and match[1] == older_name:
            messages.setdefault(int(match[2]), {})[match[3]] = value
    return [_with_parts(messages[number]) for number in sorted(messages)]


def _with_parts(message: dict[str, Json]) -> dict[str, Json]:
    """An attribute is flat, so a list of parts is in it as JSON."""
    content = message.get("content")
    has_parts = isinstance(content, str) and LIKE_JSON.match(content) and '"type"' in content
    parts = decoded(content) if has_parts else None
    return {**message, "content": parts} if isinstance(parts, list) else message


def _attributes(listed: Json) -> dict[str, Json]:
    if isinstance(listed, dict):
        return listed
    return {str(pair.get("key")): _any_value(pair.get("value")) for pair in _objects(listed)}


def _any_value(value: Json) -> Json:
    """OTLP wraps each value in an object that names its type."""
    kind, inner = (
        next(iter(value.items()), (None, None)) if isinstance(value, dict) else ("", value)
    )
    items = inner.get("values") if isinstance(inner, dict) else None
    if kind == "arrayValue":
        return [_any_value(item) for item in _objects(items)]
    return _attributes(items) if kind == "kvlistValue" else inner


def _objects(value: Json) -> list[dict[str, Json]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
