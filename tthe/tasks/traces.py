"""One row of tasks from each trace, however many spans and files it is spread over."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tthe.errors import BadInput
from tthe.experiment.tasks import TaskSettings
from tthe.tasks.messages import ASSISTANT, Turn, Unreadable, asked, decoded, replied
from tthe.tasks.spans import Reader, Span
from tthe.tasks.spreadsheets import Row, as_text, folded
from tthe.util.values import Json

EARLIER_TURNS = 40
"""The most that a task takes over from the traces before it in its session."""


@dataclass(slots=True)
class _Opening:
    """The span that holds what the user asked."""

    where: str
    depth: int
    start: str
    turns: list[Turn]
    is_whole: bool
    """It logged messages, and so any earlier turns too."""
    reply: str
    columns: dict[str, Json]


class Traces:
    def __init__(self, settings: TaskSettings) -> None:
        self._settings = settings
        self._prompt = folded(settings.columns.get("prompt", "input")).split(".", 1)
        named = ["feedback", "correction", *settings.columns.values(), *settings.fields]
        self._kept = {folded(part) for name in named for part in (name, name.partition(".")[0])}
        self._openings: dict[str, _Opening] = {}
        self._sessions: dict[str, str] = {}
        self._seen = False
        self._all: set[str] = set()
        self._taken = 0

    def add(self, rows: Iterable[Row], spans: Reader) -> None:
        self._seen = True
        for where, row in rows:
            for span in spans(row):
                self._add(where, span)

    def rows(self) -> Iterator[Row]:
        """Oldest first, so that a later export only adds to the end."""
        openings = {trace: found for trace, found in self._openings.items() if found.turns}
        self._taken = len(openings)
        if self._seen and not openings:
            raise BadInput(
                f"{self._settings.path} holds traces, but no user's message. Turn on the capture "
                'of message content, or say where it is: `tasks.columns.prompt = "input.NAME"`.'
            )
        said: dict[str, list[Turn]] = {}
        for trace, opening in sorted(openings.items(), key=lambda x: (x[1].start, x[0])):
            session = self._sessions.get(trace, "")
            turns = opening.turns if opening.is_whole else said.get(session, []) + opening.turns
            reply = [{"role": ASSISTANT, "content": opening.reply}]
            if session and opening.reply:
                said[session] = (turns + reply)[-EARLIER_TURNS:]
            own = {"id": trace, "group": session, "prompt": turns + reply}
            yield Row(f"trace {trace} in {opening.where}", opening.columns | own)

    def note(self) -> str:
        left = len(self._all) - self._taken
        return "Each trace is a task." + f" {left} left out: no user's message to read." * bool(
            left
        )

    def _add(self, where: str, span: Span) -> None:
        trace, start = as_text(span.trace), span.start.replace("T", " ").zfill(20)
        if session := as_text(span.session):
            self._sessions.setdefault(trace, session)
        self._all.add(trace)
        known = self._openings.get(trace)
        if not trace or (known and (known.depth, known.start) <= (span.depth, start)):
            return
        given = span.columns
        for name in self._prompt:
            given = decoded(_under(name, given))
        try:
            if not (turns := asked(given)):
                return
        except Unreadable:
            # It keeps its place, or a later call's input would pass for what the user asked.
            turns = []
        is_whole = len(turns) > 1 or isinstance(given, list) or "messages" in _keys(given)
        kept = {k: decoded(v) for k, v in span.columns.items() if folded(k) in self._kept}
        reply = replied(_under("output", span.columns))
        self._openings[trace] = _Opening(where, span.depth, start, turns, is_whole, reply, kept)


def _under(name: str, value: Json) -> Json:
    items = value.items() if isinstance(value, dict) else ()
    return next((item for key, item in items if folded(key) == name), None)


def _keys(value: Json) -> Iterable[str]:
    return [*value, *_keys(value.get("kwargs"))] if isinstance(value, dict) else ()
