"""A database's tables, and an account of them that fits a prompt."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from tthe.domains.sql.databases import ENGINES, EVERYTHING, Databases, Dialect
from tthe.domains.sql.text import literal, words
from tthe.errors import BadInput
from tthe.util.templates import render
from tthe.util.values import Json


@dataclass(frozen=True)
class Table:
    name: str
    reference: str
    """How a query names it."""
    definition: str
    columns: tuple[str, ...]

    @cached_property
    def vocabulary(self) -> dict[str, int]:
        """Its words, with weights: those of its own name say most about it."""
        return dict.fromkeys(words(" ".join(self.columns)), 1) | dict.fromkeys(words(self.name), 3)


def read_tables(databases: Databases, name: str) -> list[Table]:
    def rows(part: str) -> Sequence[Sequence[Json]]:
        query = render(f"domains/sql/catalog/{databases.dialect}_{part}.sql")
        result = databases.run(name, query, EVERYTHING)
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
        Table(table, reference, definition.strip().rstrip(";") + ";", tuple(columns[reference]))
        for table, reference, definition in tables
    ]


def _sqlite_columns(
    databases: Databases, name: str, tables: Sequence[Sequence[Json]]
) -> list[Sequence[Json]]:
    """A broken view fails a query over all tables, so the list is halved until it stands alone."""
    values = ", ".join(f"({literal(table)}, {literal(ref)})" for table, ref, _ in tables)
    query = f"SELECT t.column2, c.name FROM (VALUES {values}) t, pragma_table_xinfo(t.column1) c"
    result = databases.run(name, query, EVERYTHING)
    if result.error is None or len(tables) == 1:
        return list(result.rows)
    halves = tables[: len(tables) // 2], tables[len(tables) // 2 :]
    return [row for half in halves for row in _sqlite_columns(databases, name, half)]


def schema_text(tables: Sequence[Table], dialect: Dialect, question: str, limit: int) -> str:
    """Every definition if all fit. Otherwise those nearest the question, and the other names."""
    heading = f"-- {ENGINES[dialect]} database"
    whole = "\n\n".join([heading, *(table.definition for table in tables)])
    if len(whole) <= limit:
        return whole
    ranked = _by_relevance(tables, question)
    defined = _fitting(ranked, lambda table: table.definition, limit // 2)
    room = limit - sum(len(table.definition) + 2 for table in defined) - 300
    others = [table for table in ranked if table not in defined]
    outlines = [f"-- {table.reference}({', '.join(table.columns)})" for table in others]
    if len(rest := "\n".join(outlines)) > room:
        named = _fitting(others, lambda table: table.reference, room)
        rest = "-- " + ", ".join(table.reference for table in named)
        if unnamed := len(others) - len(named):
            rest += f", and {unnamed} more"
    notice = f"-- {len(others)} more tables. The schema tool defines any that it is given by name."
    return "\n\n".join([heading, *(table.definition for table in defined), f"{notice}\n{rest}"])


def _by_relevance(tables: Sequence[Table], question: str) -> list[Table]:
    """A word counts for more the fewer tables have it."""
    asked = words(question)
    shared = [asked & table.vocabulary.keys() for table in tables]
    spread = Counter(word for found in shared for word in found)
    scores = [
        sum(table.vocabulary[word] / spread[word] for word in sorted(found))
        for table, found in zip(tables, shared, strict=True)
    ]
    return [tables[index] for index in sorted(range(len(tables)), key=lambda i: -scores[i])]


def _fitting(tables: Iterable[Table], text: Callable[[Table], str], room: int) -> list[Table]:
    chosen = []
    for table in tables:
        if len(text(table)) + 2 <= room:
            room -= len(text(table)) + 2
            chosen.append(table)
    return chosen
