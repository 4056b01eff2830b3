"""`tthe.evolve`: a whole run from Python, on a DataFrame."""

import inspect
import json
import os
import sys
import tempfile
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import tomlkit
from pydantic import TypeAdapter
from tqdm import tqdm

from tthe.errors import BadInput
from tthe.evolution.estimate import estimate
from tthe.experiment import Experiment
from tthe.experiment_file import (
    DEFAULT_MODEL,
    TomlTable,
    build_experiment,
    load_experiment,
    overridden,
)
from tthe.harness.agent_folder import read_agent
from tthe.harness.files import MAIN, Harness
from tthe.home import Home
from tthe.notebook.copies import without_copies
from tthe.notebook.programs import program_of, requirements_of
from tthe.pipelines.run import run
from tthe.report.subject import run_subject
from tthe.results import Results
from tthe.runs.folders import write_whole
from tthe.runs.forecast import forecast
from tthe.runs.session import Session
from tthe.scoring.summary import Summary
from tthe.serving.agent import Agent, Place, load
from tthe.tasks.frames import write_frame
from tthe.tasks.types import Task
from tthe.util.values import Json, digest

TASKS, SCHEMA, AGENT = "tasks.jsonl", "schema.json", "agent"


class Evolved(Results):
    """The run's tables. Every command takes `path` as its experiment."""

    def __init__(self, path: Path, experiment: Experiment, summary: Summary) -> None:
        super().__init__(run_subject(Home.of(experiment), experiment, [str(path)]))
        self.path, self.summary = path, summary

    def load(self) -> Agent:
        """The evolved agent, as `tthe.load` gives it."""
        return load(self.path)


def evolve(
    agent_or_harness: Callable[..., Any] | Place | None,
    tasks: pd.DataFrame | Place,
    *,
    entry: str | None = None,
    model: str | Mapping[str, Json] = DEFAULT_MODEL,
    teacher: str | Mapping[str, Json] | None = None,
    domain: str | None = None,
    database: Place | None = None,
    name: str | None = None,
    settings: Mapping[str, Json] | None = None,
    progress: bool = True,
    **options: Json,
) -> Evolved:
    """Evolve on `tasks`, which has a task file's columns. The same call again resumes.

    `agent_or_harness` is a function of a prompt, a folder with its `entry`, a harness (a function
    `solve(task, ctx)`, its source or its path), or None for the domain's own. `model` and
    `teacher` are names or tables. `settings` are as for `--set`, and `options` are the domain's,
    such as `labels=[...]`. Paths are relative to the working folder.
    """
    files: dict[str, str] = {}
    if isinstance(tasks, pd.DataFrame):
        files[TASKS] = _as_lines(tasks)
    if isinstance(schema := options.get("schema"), type):
        schema = TypeAdapter(schema).json_schema()
    if isinstance(schema, dict):
        files[SCHEMA] = json.dumps(schema)
    subject, own = _subject(agent_or_harness, entry)
    files |= own
    folder = Home.from_environment().root / "notebook" / digest(files)[:12]
    for file, text in files.items():
        write_whole(folder / file, text)
    given = {
        "domain": domain or ("sql" if database else "text"),
        "tasks.path": folder / TASKS if TASKS in files else tasks,
        "tasks.databases": database,
        "model": {"name": model} if isinstance(model, str) else dict(model),
        "model.teacher": teacher,
        **{f"options.{key}": value for key, value in options.items()},
        **({"options.schema": folder / SCHEMA} if SCHEMA in files else {}),
        **{key: folder / it if it in (MAIN, AGENT) and own else it for key, it in subject.items()},
    }
    table = overridden({}, {key: value for key, value in given.items() if value is not None})
    table = overridden(table, settings or {})
    if "agent" in table and isinstance(tasks, pd.DataFrame):
        table = without_copies(table, tasks)
    path = _experiment_file(folder, table, name)
    experiment = load_experiment(path)
    return Evolved(path, experiment, _run(experiment, progress))


def _as_lines(tasks: pd.DataFrame) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        write_frame(tasks, path := Path(scratch, TASKS))
        return path.read_text(encoding="utf-8")


def _subject(subject: Any, entry: str | None) -> tuple[dict[str, Any], dict[str, str]]:
    """The settings that name the seed, and the files that must be written for it."""
    if subject is None:
        return {}, {}
    if isinstance(subject, str) and "\n" in subject:
        return {"harness": MAIN}, {MAIN: subject}
    if isinstance(subject, str | os.PathLike):
        return {"agent.path": subject, "agent.entry": entry} if entry else {"harness": subject}, {}
    if not inspect.isfunction(inspect.unwrap(subject)):
        raise BadInput("Give a function that takes the prompt, and call your agent inside it.")
    name, module = subject.__name__, sys.modules.get(subject.__module__)
    if list(inspect.signature(subject).parameters)[1:] == ["ctx"]:
        alias = f"\n\nsolve = {name}\n" * (name != "solve")
        return {"harness": MAIN}, {MAIN: program_of(subject) + alias}
    if module and module.__name__ != "__main__" and getattr(module, name, None) is subject:
        file = Path(inspect.getfile(module))
        depth = module.__name__.count(".") + (file.stem == "__init__")
        return {"agent.path": file.parents[depth], "agent.entry": f"{module.__name__}:{name}"}, {}
    program = program_of(subject)
    files = {f"{AGENT}/agent.py": program, f"{AGENT}/requirements.txt": requirements_of(program)}
    return {"agent.path": AGENT, "agent.entry": f"agent:{name}"}, files


def _experiment_file(folder: Path, table: TomlTable, name: str | None) -> Path:
    """Unnamed, other settings or another seed are another experiment, with the same replies."""
    built = build_experiment({**table, "name": name or "unnamed"}, Path.cwd(), "tthe.evolve")
    table = _picked(table, built.model_dump(mode="json"))
    if name is None:
        seed = read_agent(built) if built.agent else built.harness and Harness.read(built.harness)
        shaping = {key: value for key, value in table.items() if key != "budget"}
        name = f"notebook-{digest(shaping, seed and seed.key)[:8]}"
    write_whole(path := folder / f"{name}.toml", tomlkit.dumps({**table, "name": name}))
    return path


def _picked(given: TomlTable, validated: TomlTable) -> TomlTable:
    """The given keys as validated, so with whole paths."""
    return {
        key: _picked(value, validated[key]) if isinstance(value, dict) else validated[key]
        for key, value in given.items()
        if value is not None
    }


def _run(experiment: Experiment, progress: bool) -> Summary:
    # Dagster tidies an event loop that it never used, which it cannot do inside a running one.
    warnings.filterwarnings("ignore", "coroutine 'BaseEventLoop.shutdown_asyncgens'")
    with tqdm(desc=experiment.name, unit="batch", disable=not progress) as bar:

        def notify(message: str) -> None:
            if progress:
                bar.write(message, file=sys.stderr)

        def advance(done: int, batches: int) -> None:
            bar.total = batches
            bar.update(done - bar.n)

        def show_forecast(session: Session, tasks: Sequence[Task]) -> None:
            notify(str(forecast(session, estimate(session, tasks))))

        return run(experiment, None, notify, before_spending=show_forecast, on_batch=advance)
