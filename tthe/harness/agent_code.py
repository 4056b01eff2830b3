"""Reading an agent's Python without running it."""

import ast
import re
from collections.abc import Container, Iterator, Mapping
from functools import lru_cache

from tthe.errors import BadInput
from tthe.experiment.harness import SECRET_NAME

Import = tuple[str, tuple[str, ...]]
"""A module, and the names that are taken from it."""

_VARIABLE = re.compile(r"""(?:environ(?:\[|\.get\()|getenv\()\s*["'](\w+)["']\s*[\])]""")
"""One that is read with no default."""


def module_files(module: str) -> list[str]:
    """Where it may lie, in the order of the agent's import path."""
    stem = module.replace(".", "/")
    return [f"{root}{stem}{end}" for root in ("", "src/") for end in (".py", "/__init__.py")]


def module_file(module: str, files: Container[str]) -> str | None:
    return next((name for name in module_files(module) if name in files), None)


def secret_variables(files: Mapping[str, str]) -> set[str]:
    code = (text for name, text in files.items() if name.endswith(".py"))
    return {name for text in code for name in _VARIABLE.findall(text) if SECRET_NAME.search(name)}


def reached_files(module: str, files: Mapping[str, str]) -> dict[str, str]:
    """The agent's own files that importing `module` may run, its own among them."""
    todo, reached = [module], dict[str, str]()
    for name in todo:
        todo += filter(None, [name.rpartition(".")[0]])
        if (file := module_file(name, files)) and file not in reached:
            reached[file] = files[file]
            for imported, members in _imports(file, files[file]):
                todo += [imported, *(f"{imported}.{member}" for member in members)]
    return reached


def outside_imports(module: str, files: Mapping[str, str]) -> list[Import]:
    """What `module` imports from elsewhere, itself or through the agent's other modules."""
    own = {
        name.removeprefix("src/").split("/")[0].removesuffix(".py")
        for name in files
        if name.endswith(".py")
    }
    found = (
        (name, members)
        for file, source in reached_files(module, files).items()
        for name, members in _imports(file, source)
        if name.split(".")[0] not in own and "__main__" not in (*name.split("."), *members)
    )
    return list(dict.fromkeys(found))


@lru_cache(maxsize=2048)
def _imports(file: str, source: str) -> tuple[Import, ...]:
    return tuple(_read_imports(file, source))


def _read_imports(file: str, source: str) -> Iterator[Import]:
    try:
        tree = ast.parse(source.removeprefix("\ufeff"))
    except (SyntaxError, ValueError):
        return
    package = file.removeprefix("src/").split("/")[:-1]
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.name, ()) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = package[: len(package) + 1 - node.level] if node.level else []
            name = ".".join(filter(None, [*start, node.module]))
            yield name, tuple(alias.name for alias in node.names)


@lru_cache(maxsize=256)
def with_body_on_host(source: str, name: str, server: str) -> str:
    """The function keeps its decorators, signature and docstring, and the file its line numbers."""
    source = source.removeprefix("\ufeff")
    kinds = ast.FunctionDef, ast.AsyncFunctionDef
    try:
        *_, node = (
            it for it in ast.parse(source).body if isinstance(it, kinds) and it.name == name
        )
    except (SyntaxError, ValueError):
        raise BadInput(
            f"[tools.{server}] names `{name}`, and its module has no such `def`."
        ) from None
    first, last = node.body[bool(ast.get_docstring(node)) and len(node.body) > 1], node.body[-1]
    begins = min(it.lineno for it in [first, *getattr(first, "decorator_list", ())])
    ends = last.end_lineno or begins
    helper = "await __on_host_async__" if isinstance(node, ast.AsyncFunctionDef) else "__on_host__"
    returns = ast.unparse(node.returns) if node.returns else "object"
    call = f"return {helper}({server!r}, {name!r}, locals(), lambda: {returns})"
    lines = source.encode().splitlines(keepends=True)
    body = lines[begins - 1][: first.col_offset] + call.encode() + b"\n" * (ends - begins + 1)
    return b"".join([*lines[: begins - 1], body, *lines[ends:]]).decode()
