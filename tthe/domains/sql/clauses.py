"""A query's clauses in one spelling, so that only those that mean something else differ."""

import re
from collections.abc import Sequence

from sqlglot import ErrorLevel, exp

from tthe.domains.sql.databases import Dialect
from tthe.domains.sql.schema import Relation
from tthe.domains.sql.syntax import known_names, parsed, text_of

COMBINED = "UNION, INTERSECT or EXCEPT"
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


def clauses(query: str, dialect: Dialect, tables: Sequence[Relation]) -> dict[str, str] | None:
    """Of a compound query: the first SELECT's clauses, and all that follows as one more."""
    tree = parsed(query, dialect)
    if tree is None:
        return None
    try:
        return _spelled(_in_one_spelling(tree.copy(), dialect, tables), dialect)
    except RecursionError:
        return None


def _spelled(tree: exp.Expr, dialect: Dialect) -> dict[str, str] | None:
    def sql(node: exp.Expr) -> str:
        return node.sql(dialect, unsupported_level=ErrorLevel.IGNORE).strip()

    first = tree
    while isinstance(first, exp.SetOperation):
        first = first.this
    if not isinstance(first, exp.Select):
        return None
    spelled = {}
    for clause, keys in _CLAUSES.items():
        parts = [(tree if key == "with_" else first).args.get(key) for key in keys]
        nodes = [n for part in parts if part for n in (part if isinstance(part, list) else [part])]
        text = (", " if clause == "SELECT" else " ").join(map(sql, nodes))
        spelled[clause] = text.removeprefix(f"{clause} ").replace("DISTINCT, ", "DISTINCT ", 1)
    if _has_only_inner_joins(first):
        joined = sorted(sql(part.this) for part in [first.args["from_"], *first.args["joins"]])
        conditions = sorted(sql(join.args["on"]) for join in first.args["joins"])
        spelled["FROM"] = f"{' JOIN '.join(joined)} ON {' AND '.join(conditions)}"
    spelled[COMBINED] = "" if first is tree else sql(tree).partition(sql(first))[2].strip()
    return spelled


def _has_only_inner_joins(select: exp.Select) -> bool:
    """Then the order of the tables means nothing, except to `SELECT *`."""
    joins = select.args.get("joins") or []
    plain = [
        j.args.get("on") and not (j.side or j.kind or j.args["on"].find(exp.Or)) for j in joins
    ]
    return bool(joins) and all(plain) and "from_" in select.args and not select.is_star


def _in_one_spelling(tree: exp.Expr, dialect: Dialect, tables: Sequence[Relation]) -> exp.Expr:
    names = known_names(tree, tables)
    for column in list(tree.find_all(exp.Column)):
        if (text := text_of(column, dialect, names)) is not None:
            column.replace(exp.Literal.string(text))
    _drop_aliases(tree)
    for identifier in tree.find_all(exp.Identifier):
        keeps_case = identifier.quoted and dialect == "postgres"
        name = identifier.name if keeps_case else identifier.name.lower()
        identifier.set("this", name)
        identifier.set("quoted", identifier.quoted and not re.fullmatch(r"[a-z_][a-z_0-9]*", name))
    for node in tree.find_all(exp.Join, exp.Ordered, exp.EQ):
        if isinstance(node, exp.Join) and node.kind == "INNER":
            node.set("kind", None)
        elif isinstance(node, exp.Ordered) and not node.args.get("desc"):
            node.set("desc", None)
        elif isinstance(node, exp.EQ) and isinstance(node.expression, exp.Column):
            _put_column_first(node)
    return tree


def _put_column_first(equality: exp.Expr) -> None:
    left, right = equality.this, equality.expression
    if isinstance(left, exp.Literal) or (isinstance(left, exp.Column) and str(left) > str(right)):
        equality.set("this", right)
        equality.set("expression", left)


def _drop_aliases(tree: exp.Expr) -> None:
    tables = list(tree.find_all(exp.Table))
    names = {table.alias_or_name.casefold(): table.name for table in tables}
    # Where a table or an alias is used twice, only the aliases tell the uses apart.
    if len(tables) == len(names) == len({name.casefold() for name in names.values()}):
        for table in tables:
            table.set("alias", None)
        for column in tree.find_all(exp.Column):
            if name := names.get(column.table.casefold()):
                column.set("table", exp.to_identifier(name) if len(tables) > 1 else None)
