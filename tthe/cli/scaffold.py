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
from tthe.experiment_file import Table, build_experiment, merged, parse_override
from tthe.sandboxes.choose import open_sandbox

EXPERIMENT = "experiment.toml"
HARNESS = "harness.py"
LABELS = "labels"
NO_TASKS = "tasks.csv"
DEFAULT_MODEL = "claude-haiku-5-5"


def write_example(folder: Path, domain_name: str, overrides: Sequence[str] = ()) -> Path:
    """A copy of the domain's example, named after `folder`."""
    domain = domain_class(domain_name, Path.cwd())
    if domain.example is None:
        raise BadInput(f"Domain `{domain_name}` has no example to copy. Give it --tasks.")
    _refuse_existing(folder, (path.name for path in domain.example.iterdir()))
    document = tomlkit.parse((domain.example / EXPERIMENT).read_text(encoding="utf-8"))
    _configure(document, folder, overrides)
    skipped = shutil.ignore_patterns("__pycache__")
    shutil.copytree(domain.example, folder, ignore=skipped, dirs_exist_ok=True)
    return _write(folder, document, domain)


def write_own(
    folder: Path,
    domain_name: str,
    tasks: Path | None,
    database: str | None,
    overrides: Sequence[str] = (),
) -> tuple[Path, str]:
    """The experiment's file, and a line on its tasks. The user's files stay where they are.

    Without `tasks`, the stream starts empty and only the inbox feeds it.
    """
    domain = domain_class(domain_name, Path.cwd())
    _refuse_existing(folder, [EXPERIMENT] if tasks else [EXPERIMENT, NO_TASKS])
    places = {"path": _from(folder, tasks) if tasks else NO_TASKS, "labels": LABELS}
    if database:
        places["databases"] = database if "://" in database else _from(folder, Path(database))
    document = tomlkit.document()
    document.update(domain=domain_name, tasks=places, model={"name": DEFAULT_MODEL})
    experiment = _configure(document, folder, overrides)
    found = _read_tasks(domain, experiment) if tasks else "No tasks yet."
    (folder / LABELS).mkdir(parents=True, exist_ok=True)
    if not tasks:
        (folder / NO_TASKS).write_text("id,prompt\n", encoding="utf-8")
    return _write(folder, document, domain), found


def _refuse_existing(folder: Path, names: Iterable[str]) -> None:
    for name in (HARNESS, *names):
        if (folder / name).exists():
            raise BadInput(f"{folder / name} already exists. Name a new folder.")


def _from(folder: Path, path: Path) -> str:
    """Relative where the two are neighbours, so that they can move together."""
    path = path.expanduser().resolve()
    if not path.exists():
        raise BadInput(f"{path} does not exist.")
    relative = os.path.relpath(path, folder.resolve())
    return str(path) if relative.startswith("../../../") else relative


def _configure(
    document: tomlkit.TOMLDocument, folder: Path, overrides: Sequence[str]
) -> Experiment:
    name = re.sub(r"[^A-Za-z0-9_]+", "-", folder.resolve().name).strip("-")[:100] or "experiment"
    chosen: Table = {"name": name, "harness": HARNESS}
    for override in overrides:
        chosen = merged(chosen, parse_override(override))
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
    (folder / HARNESS).write_text(domain.seed_harness, encoding="utf-8")
    (folder / EXPERIMENT).write_text(document.as_string(), encoding="utf-8")
    return folder / EXPERIMENT
