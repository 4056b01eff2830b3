"""Writing a new experiment's folder. No file is overwritten."""

import os
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import tomlkit

from tthe.domains import Domain, domain_class
from tthe.domains.loading import describe_columns, load_tasks
from tthe.errors import BadInput
from tthe.experiment import Experiment
from tthe.experiment_file import DEFAULT_MODEL, build_experiment, merged, overridden
from tthe.harness.agent_folder import read_agent
from tthe.sandboxes.choose import open_sandbox
from tthe.util.formatting import counted

EXPERIMENT = "experiment.toml"
HARNESS = "harness.py"
LABELS = "labels"
NO_TASKS = "tasks.csv"


def write_example(folder: Path, domain_name: str, overrides: Sequence[str] = ()) -> Path:
    """A copy of the domain's example, named after `folder`."""
    domain = domain_class(domain_name, Path.cwd())
    if domain.example is None:
        raise BadInput(f"Domain `{domain_name}` has no example to copy. Give it --tasks.")
    document = tomlkit.parse((domain.example / EXPERIMENT).read_text(encoding="utf-8"))
    experiment = _configure(document, folder, overrides)
    _refuse_existing(experiment, (path.name for path in domain.example.iterdir()))
    skipped = shutil.ignore_patterns("__pycache__")
    shutil.copytree(domain.example, folder, ignore=skipped, dirs_exist_ok=True)
    return _write(folder, document, domain)


def write_own(
    folder: Path, domain_name: str, overrides: Sequence[str], has_tasks: bool
) -> tuple[Path, str]:
    """The experiment's file, and a line on what was found. The user's files stay where they are.

    Without tasks, the stream starts empty and only the inbox feeds it.
    """
    domain = domain_class(domain_name, Path.cwd())
    document = tomlkit.document()
    places = {"path": NO_TASKS, "labels": LABELS}
    document.update(domain=domain_name, tasks=places, model={"name": DEFAULT_MODEL})
    experiment = _configure(document, folder, overrides)
    _refuse_existing(experiment, [EXPERIMENT] if has_tasks else [EXPERIMENT, NO_TASKS])
    found = _read_tasks(domain, experiment) if has_tasks else "No tasks yet."
    if experiment.agent:
        files = counted(len(read_agent(experiment).files), "file")
        found += f" The agent has {files}, and {experiment.model.name} will answer its requests."
    (folder / LABELS).mkdir(parents=True, exist_ok=True)
    if not has_tasks:
        (folder / NO_TASKS).write_text("id,prompt\n", encoding="utf-8")
    return _write(folder, document, domain), found


def _refuse_existing(experiment: Experiment, names: Iterable[str]) -> None:
    for name in [*names] if experiment.agent else [HARNESS, *names]:
        if (path := experiment.folder / name).exists():
            raise BadInput(f"{path} already exists. Name a new folder.")


def relative(folder: Path, path: Path) -> str:
    """Relative where the two are neighbours, so that they can move together."""
    path = path.expanduser().resolve()
    if not path.exists():
        raise BadInput(f"{path} does not exist.")
    way = os.path.relpath(path, folder.resolve())
    return str(path) if way.startswith("../../../") else way


def _configure(
    document: tomlkit.TOMLDocument, folder: Path, overrides: Sequence[str]
) -> Experiment:
    name = re.sub(r"[^A-Za-z0-9_]+", "-", folder.resolve().name).strip("-")[:100] or "experiment"
    chosen = overridden({"name": name}, overrides)
    if "agent" not in chosen:
        chosen.setdefault("harness", HARNESS)
    experiment = build_experiment(merged(document.unwrap(), chosen), folder.resolve(), "init")
    _put(document, chosen, experiment.model_dump(mode="json"))
    return experiment


def _put(table: Any, chosen: Mapping[str, Any], validated: Mapping[str, Any]) -> None:
    """Numbers and flags are written as validated, and paths as given."""
    for key, value in chosen.items():
        if isinstance(value, Mapping):
            _put(table.setdefault(key, tomlkit.table()), value, validated[key])
        else:
            table[key] = validated[key] if isinstance(validated[key], int | float) else value


def _read_tasks(kind: type[Domain], experiment: Experiment) -> str:
    """A file that cannot be used is refused before anything is written."""
    with (
        closing(open_sandbox(experiment.sandbox)) as sandbox,
        closing(kind(experiment, sandbox)) as domain,
    ):
        tasks = load_tasks(domain)
        if experiment.tasks.databases:
            domain.prepare(tasks)
        return f"{len(tasks)} tasks. {describe_columns(domain)}"


def _write(folder: Path, document: tomlkit.TOMLDocument, domain: type[Domain]) -> Path:
    if "harness" in document:
        (folder / HARNESS).write_text(domain.seed_harness, encoding="utf-8")
    (folder / EXPERIMENT).write_text(document.as_string(), encoding="utf-8")
    return folder / EXPERIMENT
