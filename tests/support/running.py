"""Writing experiments, and running them as a user would."""

import compileall
import json
import os
import re
import subprocess
import sys
from pathlib import Path

from typer.testing import CliRunner

from tthe.cli import app
from tthe.domains.loading import load_tasks
from tthe.evolution.steps import EVOLUTION, solve_with_seed
from tthe.experiment_file import load_experiment, merged
from tthe.home import Home
from tthe.runs.history import current_link
from tthe.runs.registration import register
from tthe.runs.session import open_session
from tthe.scoring.score import score, take_labels
from tthe.scoring.summary import summarize
from tthe.store.store import Store

SMALL = {"search": {"batch_size": 2, "branches": 2, "rounds": 1}, "judge": {"strictness": 0}}
"""Two tasks a batch cannot show a lead beyond noise, so acceptance is greedy."""


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(k)} = {_toml(v)}" for k, v in value.items()) + "}"
    return json.dumps(value, default=str)


def write_experiment(folder, table, url, name="trial", base=SMALL, **more):
    """`table` on a small search, against the scripted server at `url`."""
    model = {"model": {"name": "scripted", "base_url": url}}
    table = merged(merged(merged(base, model), table), more)
    path = folder / f"{name}.toml"
    path.write_text("".join(f"{key} = {_toml(value)}\n" for key, value in table.items()))
    return path


def compile_as_installed():
    """Under PYTHONDONTWRITEBYTECODE, each command of a checkout would compile all that it runs."""
    for folder in (Path(__file__).parents[2] / "tthe").iterdir():
        if folder.is_dir():
            compileall.compile_dir(folder, quiet=1, rx=re.compile("/(example|demo)/"))


def command(*arguments):
    return [sys.executable, "-m", "tthe", *map(str, arguments)]


def spawn_tthe(*arguments, home=None, **options):
    variables = {**os.environ, **({"TTHE_HOME": str(home)} if home else {})}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command(*arguments), env=variables, **pipes, **options)


def tthe(*arguments, code=0, home=None):
    """Runs a command with --json in this process, and returns its document."""
    variables = {"TTHE_HOME": str(home)} if home else {}
    result = CliRunner().invoke(
        app, [*map(str, arguments), "--json"], env=variables, catch_exceptions=False
    )
    assert result.exit_code == code, result.output
    return json.loads(result.stdout)


def evolve(path, *overrides, home=None):
    """The steps that the assets run, without Dagster's bookkeeping."""
    experiment = load_experiment(path, overrides)
    with open_session(experiment, home and Home(home)) as session:
        for batch in range(len(register(session, load_tasks(session.domain)))):
            done = current_link(session.store, experiment.name, batch)
            for step in (*(() if done else EVOLUTION), solve_with_seed, take_labels, score):
                step(session, batch)
        return summarize(session.store, experiment.name)


def partition(batch=0, name="trial"):
    return Store(Home.from_environment().store).partition(name, batch)


def commits(document):
    return [(batch["incoming"], batch["committed"]) for batch in document["batches"]]


def spelled(requests):
    """Requests in a form that compares across runs."""
    return sorted(json.dumps(request, sort_keys=True) for request in requests)
