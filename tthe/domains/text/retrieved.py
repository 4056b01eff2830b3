"""What a solve looked up, for the judge to check its answer against."""

from collections.abc import Iterator, Sequence

from tthe.domains.evidence import RETRIEVED, Signal
from tthe.util.values import Json, as_text, head_and_tail, well_formed

CHARACTERS = 6000
MOST_PIECES = 20

NO_EVIDENCE = ("spec", "examples")
"""Examples are the judge's own earlier rulings, which must not vouch for an answer."""


def retrieved(events: Sequence[Json]) -> list[Signal]:
    """The results of the host's tools or, where it called none, of the agent's own."""
    calls = [
        event for event in events if event["kind"] == "tool" and event["name"] not in NO_EVIDENCE
    ]
    results = [call["result"] for call in calls] or list(_own_results(events))
    if not results:
        return []
    pieces = list(dict.fromkeys(text for result in results for text in _texts(result) if text))
    shown = [head_and_tail(x, CHARACTERS // min(len(pieces), MOST_PIECES)) for x in pieces]
    if len(shown) > MOST_PIECES:
        shown[MOST_PIECES:] = [f"[{len(shown) - MOST_PIECES} more left out]"]
    detail = well_formed("\n\n".join(shown)) or "Nothing was found."
    return [Signal(name=RETRIEVED, passed=bool(pieces), detail=detail)]


def _own_results(events: Sequence[Json]) -> Iterator[Json]:
    """An agent's own tools run in the sandbox, and show only in what it sends to the model."""
    for event in events:
        for message in event.get("messages", ()):
            blocks = message["content"] if isinstance(message["content"], list) else ()
            yield from (b.get("content", "") for b in blocks if b["type"] == "tool_result")


def _texts(result: Json) -> Iterator[str]:
    if isinstance(result, list):
        for item in result:
            yield from _texts(item)
    elif isinstance(result, dict) and isinstance(result.get("text"), str):
        yield (f"[{result['document']}] " if "document" in result else "") + result["text"]
    elif not (isinstance(result, dict) and result.get("type") == "image"):
        yield "" if result is None else as_text(result).strip()
