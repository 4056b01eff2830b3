"""What reaches a worker. The store here is a folder, so no server is needed."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.quiz import write_quiz
from tests.support.running import tthe, write_experiment
from tthe.domains import BUILT_IN, domain_class
from tthe.domains.loading import load_tasks
from tthe.domains.repository.sources import packed
from tthe.errors import BadInput, CheckFailed
from tthe.evolution.observe import run_harness
from tthe.experiment_file import load_experiment
from tthe.harness.agent_folder import read_agent
from tthe.home import Home
from tthe.runs.inputs import fetch_inputs, forget_modules, send_inputs
from tthe.runs.session import open_session
from tthe.scoring.labels import read_labels
from tthe.store.store import Store

URL = "http://127.0.0.1:9"
OWN_DOMAIN = """
from tthe.domains import Domain
from tthe.experiment import Located, Section
from riddle_words import SEED

class Riddles(Domain):
    class Options(Section):
        notes: Located
    seed_harness = SEED
    grader = "riddle_marks:Marks"
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.fixture
def worker(tmp_path):
    return Home(tmp_path / "worker", str(tmp_path / "home/store"))


def sent(path, *overrides):
    """The experiment, and all that results depend on."""
    with open_session(load_experiment(path, overrides)) as session:
        seen = view(session)
        send_inputs(session)
        return session.experiment, seen


def view(session):
    tasks = load_tasks(session.domain)
    return tasks, list(map(session.world, tasks)), read_labels(session)


def fetched(worker, experiment):
    return fetch_inputs(worker, Store(worker.store), experiment)


def names(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("domain", sorted(BUILT_IN.keys() - {"repository"}))
def test_a_worker_has_the_same_tasks_keys_and_labels(folder, worker, domain):
    tthe("init", folder, "--domain", domain)
    experiment, seen = sent(folder)
    shutil.rmtree(folder)
    with open_session(fetched(worker, experiment), worker, registered=experiment) as session:
        assert view(session) == seen


def test_a_large_database_keeps_its_key_and_is_stored_once_under_gold(folder, worker, monkeypatch):
    monkeypatch.setattr("tthe.domains.sql.files.HASHED_BYTES", 0)
    path = write_quiz(folder, URL)
    experiment, seen = sent(path)
    sent(path, "name=second")
    with open_session(fetched(worker, experiment), worker, registered=experiment) as session:
        assert view(session) == seen
    stored = names(worker.root.parent / "home/store") - {"format.json"}
    assert sorted(name.split("/")[:3] for name in stored) == [
        ["gold", "inputs", part] for part in ["files"] * 3 + ["manifests"] * 2
    ]


def test_an_agent_rules_and_suites_travel_and_what_the_agent_excludes_stays(folder, worker):
    files = {
        "tasks.jsonl": '{"id": "a", "prompt": "Is it late?"}',
        "rules.md": "Be brief.",
        "suite.yaml": "",
        "mine/agent.py": "def answer(prompt):\n    return prompt\n",
        "mine/table.bin": "\0",
        "mine/requirements.txt": "",
    }
    (folder / "mine").mkdir()
    for name, text in {**files, "mine/.gitignore": "*.log", "mine/private.log": "x"}.items():
        (folder / name).write_text(text)
    table = {"tasks": {"path": "tasks.jsonl"}, "agent": {"path": "mine", "entry": "agent:answer"}}
    path = write_experiment(folder, table, URL, rules="rules.md", checks={"commit": "suite.yaml"})
    with open_session(load_experiment(path)) as session:
        send_inputs(session)
    here = fetched(worker, session.experiment)
    assert names(here.folder) - {"mine/.gitignore"} == set(files)
    assert read_agent(here).key == session.seed.key
    assert here.rules == here.folder / "rules.md"


def test_a_harness_cannot_read_a_workers_copy_of_the_labels(folder, worker):
    experiment, _ = sent(write_quiz(folder, URL))
    here = fetched(worker, experiment)
    assert "SELECT 1" in here.tasks.path.read_text()
    source = f"""
def solve(task, ctx):
    try:
        return open({str(here.tasks.path)!r}).read()
    except OSError:
        return "refused"
"""
    with open_session(here, worker, registered=experiment) as session:
        harness, tasks = session.store.harnesses.put(source), load_tasks(session.domain)
        assert run_harness(session, harness, tasks[0]).answer == "refused"


def test_a_workers_clone_gives_the_same_source(folder, worker):
    tthe("init", folder, "--domain", "repository")
    clone, someone = folder / "project", ["-c", "user.name=a", "-c", "user.email=a@example.com"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"], ["gc", "-q"]):
        subprocess.run(["git", "-C", clone, *someone, *arguments], check=True)
    with open_session(load_experiment(folder)) as session:
        send_inputs(session)
    copy = Path(fetched(worker, session.experiment).options["repository"])
    assert copy != clone and packed(copy, "", []) == packed(clone, "", [])


def test_an_own_domain_travels_and_its_neighbours_stay(folder, worker, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    files = {
        "riddles.py": OWN_DOMAIN,
        "riddle_words/__init__.py": "SEED = ''",
        "riddle_words/list.txt": "",
        "riddle_marks.py": "from tthe.scoring.grader import Grader as Marks",
        "riddles.csv": "prompt,gold\nWhat?,That",
        "notes/tracked.md": "",
        "extra/table.csv": "",
    }
    secrets = ("keys.py", ".env", "extra/.env", "notes/untracked.key")
    for name, text in (files | dict.fromkeys(secrets, "")).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    for arguments in (["init", "-q"], ["add", "tracked.md"]):
        subprocess.run(["git", "-C", folder / "notes", *arguments], check=True)
    (folder / "experiment.toml").write_text(
        'domain = "riddles:Riddles"\ntasks.path = "riddles.csv"\nmodel.name = "none"\n'
        'options.notes = "notes"\ncluster.files = ["extra"]'
    )
    here = fetched(worker, sent(folder)[0])
    arrived = names(here.folder)
    assert {name for name in arrived if ".git/" not in name} == set(files)
    assert "notes/.git/HEAD" in arrived and "notes/.git/config" not in arrived
    assert here.options == {"notes": str(here.folder / "notes")}
    with pytest.raises(BadInput, match="absent does not exist"):
        sent(folder, "cluster.files=absent")


def test_a_worker_forgets_one_experiments_code_before_the_next(folder, worker, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (folder / "tasks.csv").write_text("prompt\nWhat?")
    (folder / "experiment.toml").write_text(
        'domain = "changing:It"\ntasks.path = "tasks.csv"\nmodel.name = "none"'
    )
    experiments = {}
    for name in ("first", "second one"):
        source = f"from tthe.domains import Domain\nclass It(Domain): seed_harness = {name!r}"
        (folder / "changing.py").write_text(source)
        experiments[name], _ = sent(folder, f"name={name[0]}")
        del sys.modules["changing"]
    shutil.rmtree(folder)
    for name, experiment in experiments.items():
        assert domain_class("changing:It", fetched(worker, experiment).folder).seed_harness == name
        forget_modules(worker)


def test_an_edited_file_reaches_the_worker_and_a_damaged_one_does_not(folder, worker, tmp_path):
    path = write_quiz(folder, URL, tasks=2)
    before = fetched(worker, sent(path)[0]).tasks.path.read_text()
    write_quiz(folder, URL, tasks=3)
    experiment, _ = sent(path)
    after = fetched(worker, experiment).tasks.path.read_text()
    assert before != after == experiment.tasks.path.read_text()
    for file in (tmp_path / "home/store/gold/inputs/files").iterdir():
        file.write_text("[]")
    with pytest.raises(CheckFailed, match="no longer has its hash"):
        fetched(Home(tmp_path / "another", worker.store), experiment)


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({}, "needs $TTHE_STORE, $TTHE_POSTGRES and $TTHE_REDIS"),
        ({"TTHE_REDIS": "redis://:hush@127.0.0.1"}, "needs $TTHE_STORE and $TTHE_POSTGRES"),
        ({"TTHE_STORE": "s3://key:hush@bucket/x"}, "AWS_ACCESS_KEY_ID"),
        ({"TTHE_STORE": "x", "TTHE_POSTGRES": "hush", "TTHE_REDIS": "hush"}, "postgresql://"),
    ],
)
def test_wrong_variables_are_named_and_not_shown(monkeypatch, variables, cause):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    error = tthe("worker", code=2)["error"]
    assert cause in error and "hush" not in error
