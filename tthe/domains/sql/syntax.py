"""What a query says, as far as sqlglot can read it. Importing sqlglot takes a while."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import sqlglot
from sqlglot import exp

from tthe.domains.sql.databases import Dialect
from tthe.domains.sql.schema import Relation

PARSED_CHARACTERS = 20_000

_OPERATORS = {exp.EQ: "=", exp.NEQ: "=", exp.In: "=", exp.Like: "LIKE", exp.ILike: "ILIKE"}


@dataclass(frozen=True)
class Comparison:
    """A text that a query looks for in a stored column."""

    tables: tuple[Relation, ...]
    """The query's tables that the column may belong to."""
    column: str
    operator: str
    text: str


@lru_cache(maxsize=1024)
def parsed(query: str, dialect: Dialect) -> exp.Query | None:
    """The tree is shared: copy it before changing it."""
    if len(query) > PARSED_CHARACTERS:
        return None
    try:
        tree = sqlglot.parse_one(query, read=dialect)
    except (sqlglot.errors.SqlglotError, RecursionError, ValueError):
        return None
    return tree if isinstance(tree, exp.Query) else None


def comparisons(query: str, dialect: Dialect, tables: Sequence[Relation]) -> list[Comparison]:
    tree = parsed(query, dialect)
    if tree is None:
        return []
    names, columns = _aliases(tree), known_names(tree, tables)
    found, used = [], list(tree.find_all(exp.Table))
    for node in tree.find_all(*_OPERATORS, bfs=False):
        for column, other in _sides(node):
            text = text_of(other, dialect, columns)
            # An alias may stand for anything, even where a stored column has its name.
            stored = isinstance(column, exp.Column) and column.name.casefold() not in names
            if text is not None and stored and (owners := _owners(column, used, tables)):
                name = _stored_name(column, owners[0])
                found.append(Comparison(owners, name, _OPERATORS[type(node)], text))
    return list(dict.fromkeys(found))


def known_names(tree: exp.Expr, tables: Sequence[Relation]) -> set[str]:
    """The stored columns, and the names that the query itself gives to columns."""
    given = [column.name for alias in tree.find_all(exp.TableAlias) for column in alias.columns]
    stored = [column for table in tables for column in table.columns]
    return _aliases(tree) | set(map(str.casefold, [*given, *stored]))


def _aliases(tree: exp.Expr) -> set[str]:
    return {alias.alias.casefold() for alias in tree.find_all(exp.Alias)}


def _sides(node: exp.Expr) -> Iterator[tuple[exp.Expr, exp.Expr]]:
    if isinstance(node, exp.In):
        yield from ((node.this, item) for item in node.expressions)
    elif not isinstance(node.parent, exp.Escape):
        yield node.this, node.expression
        if isinstance(node, exp.EQ | exp.NEQ):
            yield node.expression, node.this


def text_of(node: exp.Expr, dialect: Dialect, columns: set[str]) -> str | None:
    """SQLite reads a double-quoted name that is no column as a string."""
    if dialect == "sqlite" and isinstance(node, exp.Column) and not node.table:
        is_quoted = isinstance(node.this, exp.Identifier) and node.this.quoted
        return node.name if is_quoted and node.name.casefold() not in columns else None
    return node.name if node.is_string else None


def _owners(
    column: exp.Expr, used: Sequence[exp.Table], tables: Sequence[Relation]
) -> tuple[Relation, ...]:
    qualifier, name = column.text("table").casefold(), column.name.casefold()
    meant = {
        table.name.casefold() for table in used if qualifier in ("", table.alias_or_name.casefold())
    }
    return tuple(
        table
        for table in tables
        if table.name.casefold() in meant and name in map(str.casefold, table.columns)
    )


def _stored_name(column: exp.Expr, table: Relation) -> str:
    return next(name for name in table.columns if name.casefold() == column.name.casefold())
