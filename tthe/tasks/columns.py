"""Which column of a task file holds what."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from tthe.errors import BadInput
from tthe.experiment.tasks import TaskSettings
from tthe.tasks.spreadsheets import folded
from tthe.tasks.types import Layout

Spellings = Mapping[str, Sequence[str]]

PLAIN: Spellings = {
    "id": ("task_id", "question_id", "instance_id", "qid"),
    "prompt": ("question", "questions", "instruction", "input", "problem"),
    "gold": ("answer", "gold_answer", "expected", "expected_answer", "reference", "label"),
    "group": ("group_id",),
    "feedback": (),
    "correction": (),
}
LOGGED: Spellings = {
    # Any other name, such as `answer`, may hold what the agent said.
    "gold": ("gold_answer", "expected", "expected_answer", "expected_output", "reference", "ideal"),
    "group": ("group_id", "session_id", "conversation_id", "thread_id"),
}
"""In a log, these take the place of the other spellings."""
CHATS = ("messages", "conversation", "conversations", "request.messages", "body.messages")
PROMPT_AT_LAST = "query"
"""Beside a question a `query` is the answer, so it is the prompt only where nothing else is."""


@dataclass(frozen=True)
class Naming:
    """All the names under which one experiment's columns may appear."""

    settings: TaskSettings
    layouts: Sequence[Layout]
    further: Spellings
    is_log: bool = False
    _settled: dict[tuple[str, ...], dict[str, str]] = field(default_factory=dict, init=False)
    """A folder's thousands of files mostly have the same columns."""

    def headings(self) -> set[str]:
        names = [PROMPT_AT_LAST, *CHATS, *self.settings.columns.values(), *self.settings.fields]
        for name, spellings in self._spellings().items():
            names += [name, *spellings]
        for layout in self.layouts:
            names += layout.required.values()
        return set(map(folded, names))

    def layout(self, columns: Sequence[str]) -> Layout | None:
        for layout in self.layouts:
            named = (self.settings.columns.get(*pair) for pair in layout.required.items())
            if all(matching([column], columns) for column in named):
                return layout
        return None

    def sources(self, layout: Layout | None, columns: Sequence[str], where: str) -> dict[str, str]:
        """The column behind each name of `Record.values`, as far as `columns` has them."""
        key = (layout.name if layout else "", *columns)
        if key not in self._settled:
            self._settled[key] = self._sources(layout, columns, where)
        return self._settled[key]

    def prompt_column(self, columns: Sequence[str]) -> str:
        """The likeliest, or nothing. Conflicts are for `sources` to report."""
        named = self.settings.columns
        free = [column for column in columns if not matching(named.values(), [column])]
        found = (
            matching([named["prompt"]], columns)
            if "prompt" in named
            else self._guess("prompt", free)
        )
        return next(iter(found), "")

    def _guess(self, name: str, columns: Sequence[str]) -> list[str]:
        at_last = [[PROMPT_AT_LAST], CHATS] if name == "prompt" else []
        guesses = [[name], self._spellings()[name], *at_last]
        return next(filter(None, (matching(names, columns) for names in guesses)), [])

    def _sources(self, layout: Layout | None, columns: Sequence[str], where: str) -> dict[str, str]:
        spellings = self._spellings()
        named = {**layout.required, **layout.optional} if layout else {}
        self._check_names({*spellings, *named})
        named.update(self.settings.columns)
        sources = {n: c for n in named if (c := _only(n, matching([named[n]], columns), where))}
        for name in ("id", "group") if layout else spellings:
            free = [c for c in columns if c not in sources.values()]
            if name not in named and (found := self._guess(name, free)):
                sources[name] = _only(name, found, where)
        if "gold" in sources and sources["gold"] == sources.get("prompt"):
            raise BadInput(f"`tasks.columns` names `{sources['gold']}` as both prompt and gold.")
        return {**sources, **self._fields(layout, sources, columns, where)}

    def _fields(
        self, layout: Layout | None, sources: dict[str, str], columns: Sequence[str], where: str
    ) -> dict[str, str]:
        # Only the domain knows which of a benchmark's columns give the answer away.
        withheld = set(sources.values()) if layout else {sources.get("gold")}
        fields = {}
        for name in self.settings.fields:
            column = _only(name, matching([name], columns), where)
            if column in withheld or name == "gold" or sources.get(name, column) != column:
                raise BadInput(
                    f"`tasks.fields` cannot pass `{name}` to the harness: that column is gold, "
                    "or the domain reads it itself."
                )
            if column:
                fields[name] = column
        return fields

    def _check_names(self, known: set[str]) -> None:
        for name in self.settings.columns.keys() - known:
            raise BadInput(f"`tasks.columns.{name}` is unknown. Use {', '.join(sorted(known))}.")

    def _spellings(self) -> Spellings:
        spellings = {
            name: (*PLAIN.get(name, ()), *self.further.get(name, ()))
            for name in (*PLAIN, *self.further)
        }
        return {**spellings, **LOGGED} if self.is_log else spellings


def matching(names: Iterable[str], columns: Sequence[str]) -> list[str]:
    wanted = set(map(folded, names))
    return [column for column in columns if folded(column) in wanted]


def _only(name: str, found: Sequence[str], where: str) -> str:
    if len(found) > 1:
        listed = " and ".join(f"`{column.strip()}`" for column in found)
        raise BadInput(
            f"{where}: columns {listed} could each be the {name}. "
            f"Rename one, or choose with `tasks.columns.{name}`."
        )
    return found[0] if found else ""
