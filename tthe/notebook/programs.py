"""A function of a notebook or a script as a program of its own, for the sandbox."""

import ast
import inspect
import sys
import textwrap
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.metadata import packages_distributions, version
from typing import Any

from tthe.errors import BadInput
from tthe.util.excerpts import Statement, statements

PLAIN = (str, bytes, int, float, list, tuple, set, dict, type(None))


def program_of(function: Callable[..., Any]) -> str:
    """Its source, after what it uses: plain data by its value, and the rest as it was last made."""
    plain = inspect.unwrap(function)
    values = {**plain.__globals__, **inspect.getclosurevars(plain).nonlocals}
    history = list(_history(plain))
    taken: dict[str, None] = {}
    seen = {plain.__name__}

    def take(statement: Statement) -> None:
        for name in sorted(statement.uses & values.keys() - seen):
            if name not in seen and not name.startswith("__"):
                seen.add(name)
                for part in _making(name, values[name], history, plain.__globals__):
                    take(part)
        taken[statement.text] = None

    take(_definition(plain))
    imports = [text for text in taken if text.startswith(("import ", "from "))]
    rest = [text for text in taken if text not in imports]
    return "\n\n\n".join(["\n".join(imports), *rest]).lstrip() + "\n"


def requirements_of(program: str) -> str:
    """What it imports, at the versions that are installed here."""
    nodes = list(ast.walk(ast.parse(program)))
    names = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    names |= {node.module or "" for node in nodes if isinstance(node, ast.ImportFrom)}
    modules = {name.partition(".")[0] for name in names} - sys.stdlib_module_names
    installed = packages_distributions()
    for module in sorted(modules - installed.keys()):
        raise BadInput(
            f"The function needs `{module}`, which is no installed package. Move it into a module "
            "beside that one, and pass it from there."
        )
    packages = {package for module in modules for package in installed[module]}
    return "".join(f"{package}=={version(package)}\n" for package in sorted(packages))


def _history(function: Any) -> Iterator[Statement]:
    """IPython keeps the cells that have run, in their order."""
    cells = function.__globals__.get("_ih")
    if cells is None:
        with suppress(OSError, TypeError):
            cells = [inspect.getsource(sys.modules[function.__module__])]
    for cell in cells or ():
        with suppress(SyntaxError):
            yield from statements(cell)


def _definition(function: Any) -> Statement:
    try:
        [found] = statements(textwrap.dedent(inspect.getsource(function)))
    except (OSError, TypeError, SyntaxError, ValueError):
        found = None
    if found is None or function.__name__ not in found.binds:
        raise BadInput(
            f"Cannot find the source of `{function.__name__}`. Define it with `def`, in a cell or "
            "a file."
        )
    return found


def _making(name: str, value: Any, history: list[Statement], home: object) -> list[Statement]:
    places = [number for number, statement in enumerate(history) if name in statement.binds]
    last = history[places[-1]] if places else None
    if _is_literal(repr(value) if isinstance(value, PLAIN) else "", value):
        is_current = last and _is_literal(last.text.partition("=")[2].strip(), value)
        return [last] if last and is_current else list(statements(f"{name} = {value!r}"))
    if inspect.isfunction(value) and value.__globals__ is home and value.__name__ == name:
        return [_definition(value)]
    if inspect.ismodule(value):
        imports = [history[place] for place in places if history[place].module]
        return imports or list(statements(f"import {value.__name__} as {name}"))
    if last is None:
        raise BadInput(f"Cannot tell how `{name}` was made. Make it inside the function.")
    # Frameworks register tools with decorators, and nothing refers to those by name.
    return [last, *(s for s in history[places[-1] :] if s.text.startswith(f"@{name}."))]


def _is_literal(text: str, value: Any) -> bool:
    try:
        return bool(ast.literal_eval(text) == value)
    except (SyntaxError, ValueError, TypeError):
        return False
