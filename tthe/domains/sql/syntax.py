"""What a query says, as far as sqlglot can read it. Importing sqlglot takes a while."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import sqlglot
from sqlglot import exp

from tthe.domains.sql.databases import Dialect
from tthe.domains.sql.schema import Table

PARSED_CHARACTERS = 20_000

_OPERATORS = {exp.EQ: "=", exp.NEQ: "=", exp.In: "=", exp.Like: "LIKE", exp.ILike: "ILIKE"}
_CLAUSES = {
    "WITH": ("with_",),
    "SELECT": ("distinct", "expressions"),
    "FROM": ("from_", "joins"),
    "WHERE": ("where",),
    "GROUP BY": ("group",),
    "HAVING": ("having", "qualify"),
    "ORDER BY": ("order",),
    "LIMIT": ("limit", "offset"),
}


@dataclass(frozen=True)
class Comparison:
    """A text that a query looks for in a stored column."""

    tables: tuple[Table, ...]
    """The query's tables that the column may belong to."""
    column: str
    operator: str
    text: str


@lru_cache(maxsize=2048)
def parsed(query: str, dialect: Dialect) -> exp.Expr | None:
    """The tree is shared: copy it before changing it."""
    if len(query) > PARSED_CHARACTERS:
        return None
    try:
        tree = sqlglot.parse_one(query, read=dialect)
    except (sqlglot.errors.SqlglotError, RecursionError, ValueError):
        return None
    return tree if isinstance(tree, exp.Query) else None


def comparisons(query: str, dialect: Dialect, tables: Sequence[Table]) -> list[Comparison]:
    tree = parsed(query, dialect)
    if tree is None:
        return []
    names = {alias.alias.casefold() for alias in tree.find_all(exp.Alias)}
    columns = names | {column.casefold() for table in tables for column in table.columns}
    found = []
    for node in tree.find_all(*_OPERATORS, bfs=False):
        for column, other in _sides(node):
            text = _text(other, dialect, columns)
            # An alias may stand for anything, even where a stored column has its name.
            stored = isinstance(column, exp.Column) and column.name.casefold() not in names
            if text is not None and stored and (owners := _owners(column, tree, tables)):
                name = _stored_name(column, owners[0])
                found.append(Comparison(owners, name, _OPERATORS[type(node)], text))
    return list(dict.fromkeys(found))


def clauses(query: str, dialect: Dialect) -> dict[str, str] | None:
    """Each clause of a plain SELECT, spelled so that aliases, case and spacing do not differ."""
    tree = parsed(query, dialect)
    if not isinstance(tree, exp.Select):
        return None
    tree = _in_one_spelling(_without_aliases(tree.copy()))
    spelled = {}
    for clause, keys in _CLAUSES.items():
        parts = [tree.args.get(key) for key in keys]
        nodes = [n for part in parts if part for n in (part if isinstance(part, list) else [part])]
        texts = [node.sql(dialect, unsupported_level=sqlglot.ErrorLevel.IGNORE) for node in nodes]
        text = (", " if clause == "SELECT" else " ").join(text.strip() for text in texts)
        spelled[clause] = text.removeprefix(f"{clause} ").replace("DISTINCT, ", "DISTINCT ", 1)
    return spelled


def _without_aliases(tree: exp.Expr) -> exp.Expr:
    tables = list(tree.find_all(exp.Table))
    names = {table.alias_or_name.casefold(): table.name for table in tables}
    # Where a table or an alias is used twice, only the aliases tell the uses apart.
    if len(tables) == len(names) == len({name.casefold() for name in names.values()}):
        for table in tables:
            table.set("alias", None)
        for column in tree.find_all(exp.Column):
            if name := names.get(column.table.casefold()):
                column.set("table", exp.to_identifier(name) if len(tables) > 1 else None)
    return tree


def _in_one_spelling(tree: exp.Expr) -> exp.Expr:
    for identifier in tree.find_all(exp.Identifier):
        if not identifier.quoted:
            identifier.set("this", identifier.name.lower())
    for join in tree.find_all(exp.Join):
        if join.kind == "INNER":
            join.set("kind", None)
    for equality in tree.find_all(exp.EQ):
        sides = equality.this, equality.expression
        if all(isinstance(side, exp.Column) for side in sides):
            first, second = sorted(sides, key=str)
            equality.set("this", first)
            equality.set("expression", second)
    return tree


def _sides(node: exp.Expr) -> Iterator[tuple[exp.Expr, exp.Expr]]:
    if isinstance(node, exp.In):
        yield from ((node.this, item) for item in node.expressions)
    elif not isinstance(node.parent, exp.Escape):
        yield node.this, node.expression
        if isinstance(node, exp.EQ | exp.NEQ):
            yield node.expression, node.this


def _text(node: exp.Expr, dialect: Dialect, columns: set[str]) -> str | None:
    """SQLite reads a double-quoted name that is no column as a string."""
    if dialect == "sqlite" and isinstance(node, exp.Column) and not node.table:
        is_quoted = isinstance(node.this, exp.Identifier) and node.this.quoted
        return node.name if is_quoted and node.name.casefold() not in columns else None
    return node.name if node.is_string else None


def _owners(column: exp.Expr, tree: exp.Expr, tables: Sequence[Table]) -> tuple[Table, ...]:
    qualifier, name = column.text("table").casefold(), column.name.casefold()
    used = {
        table.name.casefold()
        for table in tree.find_all(exp.Table)
        if qualifier in ("", table.alias_or_name.casefold())
    }
    return tuple(
        table
        for table in tables
        if table.name.casefold() in used and name in map(str.casefold, table.columns)
    )


def _stored_name(column: exp.Expr, table: Table) -> str:
    return next(name for name in table.columns if name.casefold() == column.name.casefold())
