"""Traces for a proposer, with nothing in them that it has read before."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter

from tthe.evolution.observe import read_trace
from tthe.harness.trace import Trace, content_text
from tthe.runs.rows import Solve
from tthe.store.store import Store
from tthe.util.values import Json, head_and_tail

SHORT_TRACE = 1500
LONG_TRACE = 6000
WORTH_SKIPPING = 80
TOOL_CALLS_IN_A_ROW = 3


class Excerpts:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._read: set[str] = set()

    def skip(self, *texts: str) -> None:
        """The proposer has read these."""
        self._read.update(line.strip() for text in texts for line in text.splitlines())

    def short(self, solve: Solve) -> str:
        """What the prompts were can be read from the code, so they are the first to go."""
        trace = read_trace(self._store, solve.trace)
        text = self._unread(trace, trace.events)
        if len(text) > SHORT_TRACE:
            text = self._unread(trace, list(map(_without_prompt, trace.events)))
        return self._shown(text, SHORT_TRACE)

    def long(self, solve: Solve) -> str:
        trace = read_trace(self._store, solve.trace)
        return self._shown(self._unread(trace, trace.events), LONG_TRACE)

    def _shown(self, text: str, limit: int) -> str:
        self.skip(text := head_and_tail(text, limit))
        return text

    def _unread(self, trace: Trace, events: Sequence[Json]) -> str:
        parts, steps = [], trace.model_copy(update={"events": list(_in_brief(events))}).steps()
        for known, run in groupby(steps.splitlines(), self._is_known):
            text = "\n".join(lines := list(run))
            skips = known and len(text) > WORTH_SKIPPING
            parts.append(f"[... {len(lines)} lines as above]" if skips else text)
        return "\n".join([*parts, trace.detail]).strip()

    def _is_known(self, line: str) -> bool:
        return line.strip() in self._read and not line.startswith(("## ", "[reply]"))


def _without_examples(event: Json) -> Json:
    """Examples that matter show in the prompts. The rest would use up tasks that are unseen."""
    if event["kind"] != "tool" or event["name"] != "examples":
        return event
    nearness = [example["similarity"] for example in event["result"]]
    return {**event, "result": f"{len(nearness)} examples; the nearest at {nearness[:3]}"}


def _in_brief(events: Sequence[Json]) -> Iterator[Json]:
    """A harness that reads much would leave no room in a trace for the solver's words."""
    for kind, run in groupby(map(_without_examples, events), itemgetter("kind")):
        alike = list(run)
        if kind == "tool" and (skipped := len(alike) - TOOL_CALLS_IN_A_ROW) > 1:
            yield {"kind": "log", "text": f"[{skipped} tool calls left out]"}
            alike = alike[skipped:]
        yield from alike


def _without_prompt(event: Json) -> Json:
    return event | {"system": "", "tools": [], "messages": []} if event["kind"] == "llm" else event


def said_in(trace: Trace) -> list[str]:
    """The solver's replies and the harness's logs, each once."""
    said = (
        f"Reply: {content_text(event['reply'])}"
        if event["kind"] == "llm"
        else f"Log: {event['text']}"
        for event in trace.events
        if event["kind"] in ("llm", "log")
    )
    return list(dict.fromkeys(" ".join(text.split()) for text in said))
