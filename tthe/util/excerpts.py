"""Taking from Python source only the top-level statements that some names need."""

import ast
import symtable
from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Statement:
    text: str
    binds: frozenset[str]
    uses: frozenset[str]
    module: str | None = None
    """For an import: where its one name comes from."""


def statements(source: str) -> Iterator[Statement]:
    """An import of several names gives a statement for each."""
    lines = source.split("\n")
    for node in ast.parse(source).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from _imports(node)
            continue
        first = min(part.lineno for part in [node, *getattr(node, "decorator_list", ())])
        text = "\n".join(lines[first - 1 : node.end_lineno])
        try:
            table = symtable.symtable(text, "excerpt", "exec")
        except SyntaxError:
            continue  # Such as a notebook's `await` outside a function.
        binds = {s.get_name() for s in table.get_symbols() if s.is_assigned() or s.is_imported()}
        yield Statement(text, frozenset(binds), frozenset(_globals_read(table)))


def _imports(node: ast.Import | ast.ImportFrom) -> Iterator[Statement]:
    for alias in node.names:
        one = ast.Import([alias])
        module, bound = alias.name, alias.asname or alias.name.partition(".")[0]
        if isinstance(node, ast.ImportFrom):
            one, module = ast.ImportFrom(node.module, [alias], node.level), node.module or ""  # type: ignore[assignment]
        yield Statement(ast.unparse(one), frozenset([bound]), frozenset(), module)


def _globals_read(table: symtable.SymbolTable) -> Iterator[str]:
    # In a class, `name = name` reads the global one.
    is_class = isinstance(table, symtable.Class)
    read = (symbol for symbol in table.get_symbols() if symbol.is_referenced())
    yield from (symbol.get_name() for symbol in read if is_class or symbol.is_global())
    for inner in table.get_children():
        yield from _globals_read(inner)
