"""The arithmetic in problem statements, such as `2 \\times 10^5` or `N-1`."""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from tthe.domains.python_code import parse

Scope = Mapping[str, Any]

_SPELLINGS = [
    (r"\r|\$|\u200b|\\displaystyle|\\left\b|\\right\b|\{,\}", ""),
    (r"\\[ ,;]|\\q?quad|\xa0", " "),
    (r"\\(?:mathrm|text|rm|mathit|operatorname) *\{([^{}]*)\}", r"\1"),
    (r" ?([_^]) ?", r"\1"),
    (r"\\vdots|⋮", ":"),
    (r"\\[lc]?dots(?:[bc]\b)?|…", "..."),
    (r"\\le(?:qslant|qq|q)?|≤", "<="),
    (r"\\ge(?:qslant|qq|q)?|≥", ">="),
    (r"\\lt", "<"),
    (r"\\gt", ">"),
    (r"\\neq?|≠", "!="),
    (r"\\times|\\cdot|\u00d7|·", "*"),
    (r"\\[lr]?vert", "|"),
    (r"\\(min|max)", r"\1"),
    (r"\\d?frac *\{([^{}]*)\}\{([^{}]*)\}", r"(\1)/(\2)"),
]


def plain(statement: str) -> str:
    """The statement with one spelling for each symbol of LaTeX and Unicode."""
    for pattern, spelling in _SPELLINGS:
        statement = re.sub(pattern, spelling, statement)
    return statement


@dataclass(frozen=True)
class Formula:
    text: str
    names: frozenset[str]
    value: Callable[[Scope], Any]


@lru_cache(maxsize=4096)
def formula(text: str) -> Formula | None:
    """None unless `text` is arithmetic. A statement is a user's text, so nothing is `eval`ed."""
    source = text.strip().replace("^", "**").replace("{", "(").replace("}", ")")
    source = re.sub(r"\b(\d+)(?=[A-Za-z])(?!e\d)", r"\1*", source)
    source = re.sub(r"(?<=[\w)])(?<!min)(?<!max)\(", "*(", source)
    try:
        match parse(source).body if len(source) <= 200 else []:
            case [ast.Expr(node)]:
                names = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
                return Formula(ast.unparse(node), frozenset(names - {*_CALLS}), _compiled(node))
    except SyntaxError:
        pass
    return None


def _power(base: Any, exponent: Any) -> Any:
    if abs(base) > 10**20 or not 0 <= exponent <= 256 or exponent % 1:
        raise OverflowError
    return base**exponent


_CALLS: dict[str, Callable[..., Any]] = {"min": min, "max": max}
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
    ast.Pow: _power,
}


def _compiled(node: ast.expr) -> Callable[[Scope], Any]:
    match node:
        case ast.Constant(int() | float() as number):
            return lambda _: int(number)
        case ast.Name(name):
            return operator.itemgetter(name)
        case ast.UnaryOp(ast.USub(), operand):
            inner = _compiled(operand)
            return lambda scope: -inner(scope)
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            apply, first, second = _OPERATORS[type(op)], _compiled(left), _compiled(right)
            return lambda scope: apply(first(scope), second(scope))
        case ast.Call(ast.Name(name), [_, _, *_] as arguments) if name in _CALLS:
            call, parts = _CALLS[name], [_compiled(argument) for argument in arguments]
            return lambda scope: call(part(scope) for part in parts)
    raise SyntaxError("not arithmetic")


def evaluate(text: str, scope: Scope) -> int:
    """Raises `ValueError` unless `text` is arithmetic on integers that `scope` holds."""
    found = formula(text)
    if found is None or not all(isinstance(scope.get(name), int) for name in found.names):
        raise ValueError(f"cannot evaluate {text}")
    return int(found.value(scope))
