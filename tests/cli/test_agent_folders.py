"""An agent's own folder, and others that stand in for it, through the commands."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tthe as library
from tests.support.dagster_runs import launch
from tests.support.own_agent import sandbox_with_own_packages, write_files
from tests.support.running import tthe, write_experiment
from tests.support.scripted.server import ScriptedServer, Status
from tthe.assets.partitions import add_partitions
from tthe.domains.loading import load_tasks
from tthe.evolution.casebook import with_examples
from tthe.evolution.observe import run_harness
from tthe.experiment_file import load_experiment
from tthe.harness.agent_folder import agent_guide, may_edit
from tthe.harness.stored import put_harness
from tthe.home import Home
from tthe.pipelines.instance import open_instance
from tthe.runs.registration import register, task_row
from tthe.runs.rows import Belief, Case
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


def case(task):
    belief = Belief(outcome="", answer=f"To {task.prompt}", belief=1)
    return Case(task_id=task.id, beliefs=[belief], task=task_row(task), batch=0)


@pytest.mark.parametrize(
    ("file", "module"), [("src/bot.py", "bot"), ("src/shop/bot.py", "shop.bot")]
)
def test_an_agent_under_src_takes_its_examples_along(registered, tmp_path, file, module):
    path = registered({file: "def answer(prompt): return 'No.'"}, f"{module}:answer")
    with open_session(experiment := load_experiment(path)) as session:
        line = re.search("`(from .* import examples)`", agent_guide(experiment))[1]
        source = f"{line}\ndef answer(prompt): return [it['answer'] for it in examples(prompt)]"
        tasks = load_tasks(session.domain)
        evolved = with_examples(session, session.seed.edited({file: source}), map(case, tasks))
        key = put_harness(session.store, evolved)
        assert run_harness(session, key, tasks[0]).answer == '["To Why?"]'
    assert evolved.code.keys() == session.seed.files.keys()
    evolved.write(tmp_path / "evolved")
    assert tthe("commit", path, "--harness", tmp_path / "evolved")["harness"] == key

    tthe("export", path, "--out", tmp_path / "out")

    # A wheel holds the package and nothing beside it.
    own = Path(file).parent
    shutil.copytree(tmp_path / "out" / own, tmp_path / "installed" / own.relative_to("src"))
    program = [sys.executable, "-ESc", f"from {module} import answer; print(answer('Who?'))"]
    assert "To Who?" in subprocess.check_output(program, cwd=tmp_path / "installed", text=True)
    added = [*evolved.files.keys() - evolved.code.keys(), "helper.py", "src/helper.py"]
    assert [name for name in added if may_edit(experiment, name)] == ["src/helper.py"]
