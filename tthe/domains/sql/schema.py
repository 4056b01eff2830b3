"""A database's tables, and an account of them that fits a prompt."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from tthe.domains.sql.databases import ENGINES, EVERYTHING, Databases, Dialect
from tthe.domains.sql.text import literal, words
from tthe.errors import BadInput
from tthe.util.templates import render
from tthe.util.tools import ToolError
from tthe.util.values import Json

NOTICE = 300
"""Characters kept for the heading, and for the notice that tables were left out."""
FOLLOWED_KEYS = 3

_NAME = r""""[^"]+"|`[^`]+`|\[[^\]]+\]|'[^']+'|[\w$]+"""
_REFERENCE = re.compile(rf"\bREFERENCES\s*(?:(?:{_NAME})\.)*({_NAME})", re.IGNORECASE)


@dataclass(frozen=True)
class Relation:
    name: str
    reference: str
    """How a query names it."""
    definition: str
    columns: tuple[str, ...]

    @cached_property
    def vocabulary(self) -> dict[str, int]:
        """Its words, with weights: those of its own name say most about it."""
        return dict.fromkeys(words(" ".join(self.columns)), 1) | dict.fromkeys(words(self.name), 3)

    @cached_property
    def referenced(self) -> set[str]:
        """The folded names of the tables that its foreign keys point to."""
        return {name.strip("\"`[]'").casefold() for name in _REFERENCE.findall(self.definition)}


def read_tables(databases: Databases, name: str) -> list[Relation]:
    def rows(part: str) -> Sequence[Sequence[Json]]:
        query = render(f"domains/sql/catalog/{databases.dialect}_{part}.sql")
        result = databases.run(name, [query], EVERYTHING)[0]
        if result.error or result.truncated:
            raise BadInput(
                f"Cannot read the schema of `{name}`: {result.error or 'it is over 5 MB long'}."
            )
        return result.rows

    tables = rows("tables")
    if not tables:
        raise BadInput(f"The database `{name}` has no table that can be read.")
    columns: dict[str, list[str]] = {reference: [] for _, reference, _ in tables}
    listed = _sqlite_columns(databases, name, tables) if databases.dialect == "sqlite" else None
    for reference, column in rows("columns") if listed is None else listed:
        columns.get(reference, []).append(column)
    return [
        Relation(table, reference, definition.strip().rstrip(";") + ";", tuple(columns[reference]))
        for table, reference, definition in tables
    ]


def _sqlite_columns(
    databases: Databases, name: str, tables: Sequence[Sequence[Json]]
) -> list[Sequence[Json]]:
    """A broken view fails a query over all tables, so the list is halved until it stands alone."""
    values = ", ".join(f"({literal(table)}, {literal(ref)})" for table, ref, _ in tables)
    query = f"SELECT t.column2, c.name FROM (VALUES {values}) t, pragma_table_xinfo(t.column1) c"
    result = databases.run(name, [query], EVERYTHING)[0]
    if result.error is None or len(tables) == 1:
        return list(result.rows)
    halves = tables[: len(tables) // 2], tables[len(tables) // 2 :]
    return [row for half in halves for row in _sqlite_columns(databases, name, half)]


def named_tables(tables: Sequence[Relation], name: str) -> list[Relation]:
    wanted = name.replace('"', "").casefold()
    found = [
        table
        for table in tables
        if wanted in (table.name.casefold(), table.reference.replace('"', "").casefold())
    ]
    if not found:
        raise ToolError(f"schema: there is no table `{name}`")
    return found


def schema_text(tables: Sequence[Relation], dialect: Dialect, question: str, limit: int) -> str:
    """Every definition if all fit. Otherwise those nearest the question, and the other names."""
    heading = f"-- {ENGINES[dialect]} database"
    whole = "\n\n".join([heading, *(table.definition for table in tables)])
    if len(whole) <= limit:
        return whole
    ranked = _by_relevance(tables, question)
    names = sum(len(table.reference) + 2 for table in tables)
    outline = sum(len(_outline(table)) + 1 for table in tables)
    # Definitions get all the room that the list of the others does not need, and at least half.
    listing = outline if outline <= limit // 2 else min(names, limit // 2 - NOTICE)
    defined = _fitting(ranked, lambda table: table.definition, limit - listing - NOTICE)
    room = limit - sum(len(table.definition) + 2 for table in defined) - NOTICE
    others = [table for table in ranked if table not in defined]
    if len(rest := "\n".join(map(_outline, others))) > room:
        named = _fitting(others, lambda table: table.reference, room)
        rest = "-- " + ", ".join(table.reference for table in named)
        if unnamed := len(others) - len(named):
            rest += f", and {unnamed} more"
    notice = f"-- {len(others)} more tables. The schema tool defines any that it is given by name."
    return "\n\n".join([heading, *(table.definition for table in defined), f"{notice}\n{rest}"])


def _outline(table: Relation) -> str:
    return f"-- {table.reference}({', '.join(table.columns)})"


def _by_relevance(tables: Sequence[Relation], question: str) -> list[Relation]:
    """A word counts for more the fewer tables have it."""
    asked = words(question)
    shared = [asked & table.vocabulary.keys() for table in tables]
    spread = Counter(word for found in shared for word in found)
    scores = [
        sum(table.vocabulary[word] / spread[word] for word in sorted(found))
        for table, found in zip(tables, shared, strict=True)
    ]
    scores = _along_foreign_keys(tables, scores)
    return [tables[index] for index in sorted(range(len(tables)), key=lambda i: -scores[i])]


def _along_foreign_keys(tables: Sequence[Relation], scores: Sequence[float]) -> list[float]:
    """A table is nearly as relevant as one that points to it, and less so than one it points to.

    So a join table between two relevant ones comes before the many that only share a parent.
    """
    places = {table.name.casefold(): index for index, table in enumerate(tables)}
    parents = [sorted(places[n] for n in table.referenced if n in places) for table in tables]
    raised = [
        score + sum(scores[parent] for parent in own) / 4
        for score, own in zip(scores, parents, strict=True)
    ]
    for _ in range(FOLLOWED_KEYS):
        before = list(raised)
        for score, own in zip(before, parents, strict=True):
            for parent in own:
                raised[parent] = max(raised[parent], 0.9 * score)
    return raised


def _fitting(
    tables: Iterable[Relation], text: Callable[[Relation], str], room: int
) -> list[Relation]:
    chosen = []
    for table in tables:
        if len(text(table)) + 2 <= room:
            room -= len(text(table)) + 2
            chosen.append(table)
    return chosen
