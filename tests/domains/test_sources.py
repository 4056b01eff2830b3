"""A user's domain gets new results when its code, or a file that it reads, is edited."""

import shutil
import sys

import pytest

from tests.support.running import tthe
from tests.support.scripted.server import ScriptedServer
from tests.tasks.support import saved
from tthe.domains import domain_class
from tthe.domains.loading import load_tasks
from tthe.domains.sources import Sources
from tthe.experiment_file import load_experiment

DOMAIN = '''
from pathlib import Path
from tthe.domains import Domain

HERE = Path(__file__).parent

class Library(Domain):
    stateful = False
    seed_harness = "def solve(task, ctx): return ctx.look_up('hours')"

    def tools(self, task):
        def look_up(name: str) -> str:
            """Read a page."""
            from shelves.case import spelled
            return spelled((HERE / "pages" / name).read_text())

        def unused(name: str) -> list:
            """Other ways to name a file."""
            return [open(f"{name}.faq"), open("OUTSIDE/prices.db"), open("tasks.csv"), ".", "/"]

        return [look_up, unused]
'''
FILES = {
    "library.py": DOMAIN,
    "shelves/__init__.py": "",
    "shelves/case.py": "from .words import TAIL\ndef spelled(text): return text + TAIL",
    "shelves/words.py": "TAIL = '.'",
    "pages/hours": "Nine",
    "returns.faq": "Thirty days",
    "contract.txt": "Signed",
    "../outside/prices.db": "7",
    "tasks.csv": "id,prompt,file,gold\n1,When?,contract.txt,Nine.\n",
    "experiment.toml": 'domain = "library:Library"\nmodel.name = "x"\n'
    'model.base_url = "http://127.0.0.1:1"\ntasks = {path = "tasks.csv", fields = ["file"]}\n',
}


def forget():
    for name in [name for name in list(sys.modules) if name.startswith(("library", "shelves"))]:
        del sys.modules[name]


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for name, text in FILES.items():
        saved(tmp_path / "project", name, text.replace("OUTSIDE", str(tmp_path / "outside")))
    yield tmp_path / "project"
    forget()


def fingerprint(folder):
    forget()
    experiment = load_experiment(folder / "experiment.toml")
    domain = domain_class(experiment.domain, folder)(experiment, None)
    return domain.fingerprint(*load_tasks(domain))


@pytest.mark.parametrize("name", [*list(FILES)[:-2], "pages/new/page"])
def test_the_fingerprint_follows_code_and_data(project, name):
    before, path = fingerprint(project), project / name
    saved(project, name, (path.read_text() if path.exists() else "") + "\n# Edited")
    assert fingerprint(project) != before


def test_labels_outputs_and_a_move_leave_the_fingerprint(project):
    before = fingerprint(project)
    for name in ("report.html", "run.log", "exported.py", "pages/.DS_Store"):
        saved(project, name, "New")
    saved(project, "tasks.csv", FILES["tasks.csv"].replace("Nine.", "Ten."))
    moved = shutil.move(project, project.with_name("moved"))
    assert fingerprint(moved) == before


def test_a_file_that_was_never_imported_is_followed_too(project):
    def code():
        return Sources([project / "library.py"], load_experiment(project / "experiment.toml")).code

    before = code()
    saved(project, "shelves/words.py", "TAIL = '!'")
    assert code() != before


def test_an_edit_gives_new_results(project):
    def score():
        forget()
        return tthe("solve", project / "experiment.toml")["score"]

    assert score() == 1
    saved(project, "pages/hours", "Ten")
    assert score() == 0
    saved(project, "shelves/case.py", "def spelled(text): return 'Nine.'")
    assert score() == 1


def test_a_finished_run_gives_new_results_after_an_edit(project):
    def score():
        forget()
        with ScriptedServer(lambda request: "OK") as server:
            settings = ["--set", "search.rounds=0", "--set", f"model.base_url={server.url}"]
            result = tthe("run", project / "experiment.toml", *settings)
        return result["scores"]["seed"], result["scores"]["prequential"]

    assert score() == (1, 1)
    saved(project, "pages/hours", "Ten")
    assert score() == (0, 0)
    assert tthe("audit", project / "experiment.toml")["ok"]
