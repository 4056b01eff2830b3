"""Reading model-written Python without running it."""

import ast
import re
import threading
import warnings

SOURCE_CHARS = 200_000
UNREADABLE = "(not valid Python)"

_NAME = "<model-written>"
_HEADER = "def _():\n"
# In CPython 3.11 the parser's depth counter is shared, and two threads can corrupt it.
_parsing = threading.Lock()

warnings.filterwarnings("ignore", module=_NAME)


def parse(source: str) -> ast.Module:
    """Raises `SyntaxError` for everything that cannot be read, whatever the reason."""
    if len(source) > SOURCE_CHARS:
        raise SyntaxError(f"the code has more than {SOURCE_CHARS} characters")
    try:
        with _parsing:
            return ast.parse(source, _NAME)
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError(str(error)) from None


def imported(source: str) -> set[str]:
    """The top-level packages that `source` imports. It need not be valid Python."""
    lines = re.findall(r"(?m)(?:^|;)[ \t]*(?:from +(\w+)|import +([\w., ]+))", source)
    parts = [part for line in lines for part in "".join(line).split(",") if part.strip()]
    return {part.split()[0].partition(".")[0] for part in parts}


def without_comments(source: str) -> str:
    """A program or an indented function body, without comments and docstrings."""
    for header in ("", _HEADER):
        try:
            tree = _DropStrings().visit(parse(header + source))
            return ast.unparse(tree).removeprefix(header)
        except (SyntaxError, RecursionError, ValueError):
            continue
    return UNREADABLE


class _DropStrings(ast.NodeTransformer):
    """A string that stands alone does nothing, wherever it is, and so is a comment."""

    def generic_visit(self, node: ast.AST) -> ast.AST:
        super().generic_visit(node)
        for part in ("body", "orelse", "finalbody"):
            block = getattr(node, part, None)
            if isinstance(block, list) and block:
                setattr(node, part, [line for line in block if not _is_text(line)] or [ast.Pass()])
        return node


def _is_text(statement: ast.stmt) -> bool:
    if not isinstance(statement, ast.Expr):
        return False
    value = statement.value
    parts = value.values if isinstance(value, ast.JoinedStr) else [value]
    return all(isinstance(part, ast.Constant) for part in parts)
