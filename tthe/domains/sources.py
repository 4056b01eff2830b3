"""What a user's own tools are made of: their code, and the files that the code names.

Both are found by reading the source, so that every process finds the same ones, whatever it has
imported or called so far.
"""

import ast
import hashlib
import os
import re
import sys
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

from tthe.domains.places import withheld
from tthe.domains.python_code import parse
from tthe.errors import BadInput
from tthe.experiment import Experiment
from tthe.tasks.types import Task
from tthe.util.values import Json, digest, sha256

MOST_FILES = 100_000
HASHED_BYTES = 16 * 2**20
"""A larger file is known by its size and time."""
PATH_LIKE = re.compile(r"[^\n\0]{1,255}")
PATTERN = re.compile(r"(?!/\*)(?!.*\*\*).*(\w/.*|\.\w+)")
"""One with a folder or an ending, which is quick to match and does not take in everything."""
NO_DATA = tuple(map(Path, ("/dev", "/proc", "/sys", "/run")))


class Sources:
    """Some modules, by name or by file, with those that they import from the same project."""

    def __init__(
        self,
        modules: Iterable[str | Path],
        experiment: Experiment,
        more: Callable[[], Iterable[Path]] = list,
    ) -> None:
        self._experiment, self._more = experiment, more
        self._names = set(_texts(experiment.options))
        self._folders = {experiment.folder, Path.cwd()}
        """Where a relative path may start."""
        self._versions: dict[Path, str] = {}
        project = experiment.agent.path if experiment.agent else experiment.folder
        waiting = [found for module in modules for found in _located(module, project)]
        texts: dict[Path, bytes] = {}
        while waiting:
            root, file = waiting.pop()
            if file in texts:
                continue
            texts[file] = file.read_bytes()
            self._folders.update(folder for folder in file.parents if folder.is_relative_to(root))
            with suppress(SyntaxError):
                nodes = list(ast.walk(parse(texts[file].decode("utf-8-sig", "replace"))))
                self._names.update(_strings(nodes))
                waiting += [(root, other) for other in _imported(nodes, file, root)]
        self.code = digest(sorted(map(sha256, texts.values()))) if texts else ""
        """A hash of the code. Empty where it is all tthe's."""

    def version(self, task: Task) -> str:
        """With the experiment's name, since no file shows a change in a remote service."""
        own = [name for name in _texts(dict(task.fields)) if "*" not in name]
        return digest(self._experiment.name, self.code, self._shared, self._files_version(own))

    @cached_property
    def _closed(self) -> list[Path]:
        return withheld(self._experiment)

    @cached_property
    def _shared(self) -> str:
        return self._files_version([*self._names, *map(str, self._more())])

    def _files_version(self, names: Iterable[str]) -> str:
        places = {place for name in names for place in _places(name, self._folders)}
        for place in places - self._versions.keys():
            files = list(islice(_tree(place, self._closed), MOST_FILES))
            if len(files) == MOST_FILES:
                raise BadInput(
                    f"The domain names {place}, which has {MOST_FILES:,} files or more. "
                    "Give it a `fingerprint` that changes when its data does."
                )
            # No absolute path goes in, so that a project can move.
            states = sorted((str(file.relative_to(place.parent)), _state(file)) for file in files)
            self._versions[place] = digest(states) if states else ""
        return digest(sorted({self._versions[place] for place in places} - {""}))


def _located(module: str | Path, project: Path) -> Iterator[tuple[Path, Path]]:
    """The folder that the module is imported from, and its file."""
    if isinstance(module, Path):
        file = module.resolve()
        root = project if file.is_relative_to(project) else file.parent
    elif module.partition(".")[0] != "tthe":
        file = Path(getattr(sys.modules.get(module), "__file__", None) or "/none").resolve()
        depth = module.count(".") + (file.stem == "__init__")
        root = file.parents[min(depth, len(file.parents) - 1)]
    else:
        return
    if file.suffix == ".py" and file.is_file():
        yield root, file


def _imported(nodes: Iterable[ast.AST], file: Path, root: Path) -> Iterator[Path]:
    package = file.relative_to(root).parts[:-1]
    is_installed = (
        root.name in ("site-packages", "dist-packages") or root == Path(os.__file__).parent
    )
    for node in nodes:
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        start: list[str] = []
        if isinstance(node, ast.ImportFrom):
            start += package[: len(package) + 1 - node.level] if node.level else ()
            start += node.module.split(".") if node.module else ()
        for parts in ([*start, *alias.name.split(".")] for alias in node.names):
            if parts[0] == "tthe" or (is_installed and parts[0] not in package[:1]):
                continue
            for stem in (root.joinpath(*parts[: end + 1]) for end in range(len(parts))):
                yield from filter(Path.is_file, [Path(f"{stem}.py"), stem / "__init__.py"])


def _strings(nodes: Sequence[ast.AST]) -> Iterator[str]:
    """An f-string is a pattern: `f"docs/{name}.md"` gives `docs/*.md`."""
    for node in nodes:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
        elif isinstance(node, ast.JoinedStr):
            yield "".join(str(x.value) if isinstance(x, ast.Constant) else "*" for x in node.values)


def _texts(value: Json) -> Iterator[str]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
    elif isinstance(value, str):
        yield value


def _places(name: str, folders: Collection[Path]) -> Iterator[Path]:
    name = re.sub(r"^(sqlite:///|file:)|\?mode=\w+$", "", name)
    if not PATH_LIKE.fullmatch(name) or ("*" in name and not PATTERN.fullmatch(name)):
        return
    # A folder that holds the project, or everyone's scratch files, is no tool's data.
    wide = [*folders, Path(tempfile.gettempdir(), "x").resolve()]
    for folder in folders:
        # Most strings are no path, and some cannot be one.
        with suppress(OSError, ValueError, RuntimeError):
            path = folder / Path(name).expanduser()
            log = Path(f"{path}-wal")
            found = list(Path("/").glob(str(path)[1:])) if "*" in name else [path, log]
            for place in (item.resolve() for item in found if item.exists()):
                if not any(other.is_relative_to(place) for other in wide):
                    yield place


def _tree(place: Path, closed: Sequence[Path]) -> Iterator[Path]:
    is_open = not any(map(place.is_relative_to, [*closed, *NO_DATA]))
    if not is_open or place.name.startswith(".") or place.name in ("__pycache__", "node_modules"):
        return
    with suppress(OSError):
        if place.is_file():
            yield place
        elif not (place.is_symlink() or (place / "pyvenv.cfg").exists()):
            for inner in place.iterdir():
                yield from _tree(inner, closed)


def _state(file: Path) -> str:
    try:
        status = file.stat()
        if status.st_size > HASHED_BYTES:
            return f"{status.st_size} {status.st_mtime_ns}"
        with file.open("rb") as data:
            return hashlib.file_digest(data, "sha256").hexdigest()
    except OSError:
        return "unreadable"
