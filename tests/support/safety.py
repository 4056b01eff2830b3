"""One small SQL experiment against a scripted model, and ways to break in on its runs."""

import json
import os
import threading
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from typer.testing import CliRunner

from tests.sandboxes.support import eventually, gone
from tests.support.cases import sql
from tests.support.running import command, commits, spelled, tthe, write_experiment
from tests.support.scripted.agents import responder, role_of
from tests.support.scripted.server import ScriptedServer
from tthe.cli import app

SEARCH = {"batch_size": 2, "branches": 2, "rounds": 2}
MODEL = responder(sql)
KEY = "sk-canary-5d1c9e07b3a24f68"


@dataclass
class Trial:
    """An experiment file, its home, and the server that it calls."""

    path: Path
    home: Path
    server: ScriptedServer

    def tthe(self, verb, *settings, code=0):
        return tthe(verb, self.path, *overrides(settings), code=code, home=self.home)

    def run(self, *settings, code=0):
        return self.tthe("run", *settings, code=code)

    def run_saying(self, *settings, code=0):
        """All that `tthe run` shows a person."""
        arguments = ["run", str(self.path), *overrides(settings)]
        variables = {"TTHE_HOME": str(self.home)}
        result = CliRunner().invoke(app, arguments, env=variables, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result.output

    def files(self, pattern="*"):
        """In the store, without those that are still being written."""
        found = (self.home / "store").rglob(pattern)
        return sorted(p for p in found if p.is_file() and not p.name.startswith("."))

    def replies_kept(self):
        return len(self.files("replies/*/*"))

    def sent(self):
        return Counter(spelled(self.server.requests))

    @contextmanager
    def editing_tasks(self):
        file = self.path.with_name("tasks.json")
        rows = json.loads(file.read_text())
        yield rows
        file.write_text(json.dumps(rows))

    @contextmanager
    def started(self, *settings, prelude=None):
        """`tthe run` in a process of its own, after the code `prelude`. Its output is in pipes."""
        scratch = self.path.with_name("tmp")
        scratch.mkdir(exist_ok=True)
        variables = {"TTHE_HOME": self.home, "TMPDIR": scratch, "ANTHROPIC_API_KEY": KEY}
        # Under a file size limit, Python can leave half a bytecode file in the installation.
        variables = {**os.environ, **variables, "PYTHONDONTWRITEBYTECODE": "1"}
        arguments = command("run", self.path, *overrides(settings), "--json")
        if prelude:
            arguments[1:3] = ["-c", f"{prelude}\nimport tthe.__main__"]
        with psutil.Popen(arguments, env=variables, stdout=-1, stderr=-1, text=True) as process:
            try:
                yield process
            finally:
                with suppress(psutil.NoSuchProcess):
                    process.kill()

    def assert_nothing_is_left_of(self, family):
        eventually(lambda: all(map(gone, family)))
        assert not list(self.path.with_name("tmp").glob("tthe-*"))


def overrides(settings):
    return [part for setting in settings for part in ("--set", setting)]


@contextmanager
def open_trial(folder):
    folder.mkdir(parents=True, exist_ok=True)
    table = sql.experiment(folder, "true")
    table["tasks"] = {"path": "tasks.json", "databases": "shop.sqlite"}
    with ScriptedServer(MODEL) as server:
        path = write_experiment(folder, table, server.url, search=SEARCH)
        yield Trial(path, folder / "home", server)


@dataclass(frozen=True)
class Unbroken:
    """What a run that nothing disturbed sent, wrote and concluded."""

    trial: Trial
    result: dict

    def assert_matches(self, trial, result):
        assert commits(result) == commits(self.result)
        assert result["scores"] == self.result["scores"]
        assert set(trial.sent()) == set(self.trial.sent())
        assert trial.tthe("audit")["ok"]


class Hold:
    """A scripted model that keeps the first child's solves waiting.

    The run is then inside a step. A batch's first requests come while Dagster is at any point.
    """

    def __init__(self):
        self.reached, self.released = threading.Event(), threading.Event()

    def __call__(self, request):
        if role_of(request) == "solver" and sql.HINT in request["system"]:
            self.reached.set()
            self.released.wait(300)
        return MODEL(request)
