"""`tthe.evolve`: a whole run from Python, on a DataFrame."""

import inspect
import os
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import tomlkit
from tqdm import tqdm

from tthe.errors import BadInput
from tthe.evolution.estimate import estimate
from tthe.experiment import Experiment
from tthe.experiment_file import DEFAULT_MODEL, Table, build_experiment, load_experiment, overridden
from tthe.harness.files import MAIN
from tthe.home import Home
from tthe.notebook.programs import program_of, requirements_of
from tthe.pipelines.run import run
from tthe.report.subject import find_subject
from tthe.results import Results
from tthe.runs.folders import write_whole
from tthe.runs.forecast import forecast
from tthe.runs.session import Session
from tthe.scoring.summary import Summary
from tthe.serving.agent import Agent, Place, load
from tthe.tasks.frames import write_frame
from tthe.tasks.types import Task
from tthe.util.values import Json, digest

TASKS, AGENT = "tasks.jsonl", "agent"


class Evolved(Results):
    """The run's tables. Every command takes `path` as its experiment."""

    def __init__(self, path: Path, home: Home, summary: Summary) -> None:
        super().__init__(find_subject(path, home.store))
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
    subject, files = _subject(agent_or_harness, entry)
    if isinstance(tasks, pd.DataFrame):
        files[TASKS] = _as_lines(tasks)
    given = {
        "domain": domain or ("sql" if database else "text"),
        "tasks.path": TASKS if TASKS in files else tasks,
        "tasks.databases": database,
        "model": {"name": model} if isinstance(model, str) else dict(model),
        "model.teacher": teacher,
        "options": options,
        **subject,
    }
    table = overridden({}, {key: value for key, value in given.items() if value is not None})
    table = overridden(table, settings or {})
    path = _written(table, files, name)
    experiment = load_experiment(path)
    home = Home.of(experiment)
    return Evolved(path, home, _run(experiment, home, progress))
