"""Evidence about one snippet that needs neither gold nor a model."""

import ast
from collections.abc import Iterable, Iterator

from tthe.domains.datascience.examples import PLOT, Example
from tthe.domains.datascience.runner import UNCHECKED, Check
from tthe.domains.evidence import Signal
from tthe.domains.python_code import parse

_OWN_SCOPE = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Lambda | ast.comprehension


def health(check: Check) -> Signal:
    if check.status == UNCHECKED:
        return Signal(name="health", passed=None, detail=check.error or "")
    crashed = bool(check.error and not check.missing)
    return Signal(name="health", passed=not crashed, detail=(check.error or "") * crashed)


def contract(example: Example, snippet: str, check: Check) -> Signal:
    """Whether the snippet fits where it is inserted, and leaves what the prompt asks for."""
    statements = _statements(example, snippet)
    if statements is None:
        place = "as the function's indented body" if example.opening else "after the given code"
        return Signal(name="contract", passed=False, detail=f"it is not valid Python {place}")
    if example.opening:
        returns = any(isinstance(node, ast.Return) and node.value for node in _walk(statements))
        return Signal(name="contract", passed=returns, detail="it returns nothing" * (not returns))
    missing = check.missing
    if check.error and not missing:
        known = _bound(statements) | _bound(_setup(example)) | {PLOT}
        missing = [name for name in example.outputs if name not in known]
    detail = f"it leaves no {', '.join(missing)}" if missing else ""
    return Signal(name="contract", passed=not missing if example.outputs else None, detail=detail)


def supplied_variables(example: Example, snippet: str) -> Signal:
    """Tests supply other data than the example's, which a snippet must not replace."""
    statements = _statements(example, snippet)
    if statements is None:
        return Signal(name="supplied_variables", passed=None)
    names = ", ".join(sorted(set(_redefined(_supplied(example), statements))))
    detail = f"it replaces {names} with data of its own" if names else ""
    return Signal(name="supplied_variables", passed=not names, detail=detail)


def _redefined(supplied: set[str], statements: list[ast.stmt]) -> Iterator[str]:
    """`df = df.dropna()` builds on what is supplied, and `df = pd.DataFrame({...})` does not."""
    own, derived = _bound(statements), set(supplied)
    for statement in statements:
        names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
        if any(node.id in derived and isinstance(node.ctx, ast.Load) for node in names):
            derived |= own & {node.id for node in names} | _bound([statement])
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            yield from supplied & _bound([statement])


def _supplied(example: Example) -> set[str]:
    setup = _setup(example)
    names = _bound(node for node in setup if isinstance(node, ast.Assign | ast.AnnAssign))
    if example.opening and setup and isinstance(function := setup[-1], ast.FunctionDef):
        names |= {argument.arg for argument in function.args.args} | _bound(function.body)
    return names


def _setup(example: Example) -> list[ast.stmt]:
    try:
        return parse(example.setup).body
    except SyntaxError:
        return []


def _statements(example: Example, snippet: str) -> list[ast.stmt] | None:
    """The snippet's own statements, or None where it is not valid in its place."""
    try:
        body = parse(example.opening + snippet).body
    except SyntaxError:
        return None
    if example.opening and isinstance(function := body[0], ast.FunctionDef):
        return [line for line in function.body if line.lineno > example.opening.count("\n")]
    return body


def _walk(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Every node of one scope."""
    waiting = list(nodes)
    while waiting:
        yield (node := waiting.pop())
        if not isinstance(node, _OWN_SCOPE):
            waiting += ast.iter_child_nodes(node)


def _bound(statements: Iterable[ast.stmt]) -> set[str]:
    names = set()
    for node in _walk(statements):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.add(node.name)
    return names
