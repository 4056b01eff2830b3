"""An agent's own folder, and others that stand in for it, through the commands."""

import pytest

import tthe as library
from tests.support.dagster_runs import launch
from tests.support.own_agent import sandbox_with_own_packages, write_files
from tests.support.running import tthe, write_experiment
from tests.support.scripted.server import ScriptedServer, Status
from tthe.assets.partitions import add_partitions
from tthe.domains.loading import load_tasks
from tthe.experiment_file import load_experiment
from tthe.home import Home
from tthe.pipelines.instance import open_instance
from tthe.runs.registration import register
from tthe.runs.session import open_session

READS_DATA = """
from pathlib import Path

def answer(prompt):
    return Path(__file__).with_name("index.bin").read_bytes()[1:].decode()
"""


@pytest.fixture
def server():
    with (
        ScriptedServer(lambda _: Status(401, "Nothing here asks a model.")) as scripted,
        sandbox_with_own_packages(),
    ):
        yield scripted


@pytest.fixture
def registered(tmp_path, server):
    def write(files, entry="bot:answer"):
        write_files(tmp_path / "bot", {**files, "requirements.txt": ""})
        (tmp_path / "tasks.csv").write_text("prompt\nWho?\nWhy?")
        table = {"domain": "text", "tasks": {"path": "tasks.csv"}}
        path = write_experiment(tmp_path, table, server.url, agent={"path": "bot", "entry": entry})
        with open_session(load_experiment(path)) as session:
            register(session, load_tasks(session.domain))
        return path

    return write


def test_the_ui_does_not_pay_to_review_an_agent_that_cannot_be_run(registered, server):
    registered({"bot.py": "import absent"})
    with open_instance(Home.from_environment()) as instance:
        add_partitions(instance, "trial", 1)
    assert "No module named 'absent'" in launch("evolve", 0).cause
    assert not server.requests


def test_another_folder_is_never_run_on_the_seeds_data(registered, tmp_path):
    path = registered({"bot.py": READS_DATA, "index.bin": b"\0old"})
    other = tmp_path / "other"
    tthe("export", path, "--out", other)
    (other / "bot.py").write_text(f"# Edited.{READS_DATA}")
    assert tthe("solve", path, "--harness", other)["tasks"][0]["answer"] == "old"
    tthe("commit", path, "--harness", other)

    (other / "index.bin").write_bytes(b"\0new")

    assert tthe("solve", path, "--harness", other)["tasks"][0]["answer"] == "new"
    with library.load(path, other) as agent:
        assert agent.solve("Who?").answer == "new"
    for command in (["commit", path, "--harness", other], ["compare", path, "seed", other]):
        assert "index.bin" in tthe(*command, code=2)["error"]
