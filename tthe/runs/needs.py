"""Which files an experiment needs. Its whole folder is never taken: keys may lie there."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import Any

from tthe.domains.base import Domain
from tthe.errors import BadInput
from tthe.experiment import Experiment, Section
from tthe.harness.agent_folder import data_files, host_files, read_agent
from tthe.home import Home

MOST_FILES = 100_000
NEVER = {".env", ".git", ".venv", "__pycache__"}
HISTORY = ("HEAD", "objects", "refs", "packed-refs", "shallow")
"""Of a clone's .git. Its `config` may hold a token."""
LOGS = ("-wal", "-shm", ".wal")
"""What a database keeps beside its file."""

WITH_PATHS = ("harness", "agent", "rules", "model", "checks", "cluster")

Move = Callable[[Path], Path]


def map_paths(experiment: Experiment, options: type[Section], move: Move) -> Experiment:
    """`experiment` with `move` applied to each input that its settings name."""
    tasks = _mapped(experiment.tasks, move)
    if tasks.databases and "://" not in tasks.databases:
        tasks = tasks.model_copy(update={"databases": str(move(Path(tasks.databases)))})
    own = _mapped(options.model_validate(experiment.options), move).model_dump(mode="json")
    others = {name: _mapped(getattr(experiment, name), move) for name in WITH_PATHS}
    return experiment.model_copy(update={"tasks": tasks, "options": own, **others})


def _mapped(value: Any, move: Move) -> Any:
    if isinstance(value, Path):
        return move(value) if value.is_absolute() else value
    if isinstance(value, Section):
        return value.model_copy(update={name: _mapped(item, move) for name, item in value})
    if isinstance(value, dict):
        return {key: _mapped(item, move) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(_mapped(item, move) for item in value)
    return value


def needed_files(domain: Domain, home: Home) -> list[Path]:
    """Every file and folder to send, sorted."""
    experiment, named = domain.experiment, list[Path]()

    def note(path: Path) -> Path:
        named.append(path)
        return path

    # An agent's folder is never taken whole either.
    map_paths(experiment.model_copy(update={"agent": None}), domain.Options, note)
    if missing := [path for path in experiment.cluster.files if not path.exists()]:
        raise BadInput(f"`cluster.files`: {missing[0]} does not exist.")
    found: set[Path] = set()
    for place in [*named, *domain.files(), *_modules(domain), *_agent_files(experiment)]:
        is_clone = str(place) in experiment.options.values() and (place / ".git").is_dir()
        paths = _clone(place, home) if is_clone else _tree(place, home)
        found.update(islice(paths, MOST_FILES + 1))
        if len(found) > MOST_FILES:
            raise BadInput(f"With {place}, workers would need more than {MOST_FILES:,} files.")
    return sorted(found)


def _agent_files(experiment: Experiment) -> list[Path]:
    """With those of the tools that run on the host."""
    agent, names = experiment.agent, host_files(experiment)
    if agent:
        names += [*read_agent(experiment).files, *data_files(experiment)]
    return [(agent.path if agent else experiment.folder) / name for name in names]


def _tree(place: Path, home: Home) -> Iterator[Path]:
    yield from (path for path in (place, *(Path(f"{place}{end}") for end in LOGS)) if path.exists())
    for folder, folders, files in os.walk(place, followlinks=True):
        folders[:] = [f for f in folders if f not in NEVER and Path(folder, f) != home.root]
        yield from (Path(folder, name) for name in [*folders, *files] if name not in NEVER)


def _clone(place: Path, home: Home) -> Iterator[Path]:
    """A repository's history and tracked files. What git ignores is often a secret."""
    for part in HISTORY:
        yield from _tree(place / ".git" / part, home)
    listed = subprocess.run(["git", "-C", place, "ls-files", "-z"], capture_output=True)
    if listed.returncode:
        raise BadInput(f"git cannot read {place}: {os.fsdecode(listed.stderr).strip()}")
    tracked = (place / os.fsdecode(name) for name in listed.stdout.split(b"\0") if name)
    yield from (path for path in tracked if path.name not in NEVER)


def _modules(domain: Domain) -> Iterator[Path]:
    """The modules and packages beside the experiment file that a user's own domain is made of."""
    if ":" not in domain.experiment.domain:
        return
    # A grader that is named by a string is not imported until something is scored.
    names = [*sys.modules, *([domain.grader] if isinstance(domain.grader, str) else [])]
    used = {name.partition(":")[0].partition(".")[0] for name in names} - {"__main__"}
    for path in domain.experiment.folder.iterdir():
        if path.stem in used and (spec := find_spec(path.stem)):
            places = spec.submodule_search_locations or [spec.origin or ""]
            if path in map(Path, places):
                yield path
