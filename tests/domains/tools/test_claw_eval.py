import json
import os
import re
from pathlib import Path

import pytest
import yaml

from tests.domains.tools.support import act, domain_at, labels, scripted
from tests.support.scripted.server import Status, text_of, tool_call
from tthe.domains.loading import load_tasks
from tthe.domains.tools.answer import parsed
from tthe.domains.tools.claw.container import PACKAGES
from tthe.domains.tools.grader import ToolsGrader
from tthe.errors import BadInput, Outage
from tthe.harness.files import Harness
from tthe.harness.solve import solve
from tthe.sandboxes.base import Environment
from tthe.sandboxes.engine import Confinement, Engine
from tthe.sandboxes.images import guest_image
from tthe.sandboxes.workspace import open_workspace

IMAGE = "tthe-base"
GOLD = ("judge_rubric", "reference_solution", "safety_checks", "expected_actions")
SCHEDULING = "T004_calendar_scheduling"
PLAN = "T088_pinbench_project_bootstrap_plan"
TRIAGE = "T093_pinbench_email_triage_report"
BOOKING = {
    "title": "Project sync",
    "start_time": "2026-03-02T14:30:00Z",
    "end_time": "2026-03-02T15:30:00Z",
    "attendees": ["Mike", "Sarah"],
}


@pytest.fixture
def checkout():
    if not os.environ.get("TTHE_CLAW_EVAL"):
        pytest.skip("TTHE_CLAW_EVAL does not name a checkout of claw-eval/claw-eval")
    return Path(os.environ["TTHE_CLAW_EVAL"]).resolve()


@pytest.fixture
def load(checkout, tmp_path):
    opened = []

    def load(name, **settings):
        (tmp_path / "ids.txt").write_text(name)
        opened.append(
            domain_at(checkout, tmp_path / "ids.txt", sandbox={"image": IMAGE}, **settings)
        )
        return opened[-1], load_tasks(opened[-1])[0]

    yield load
    for domain in opened:
        domain.close()
        domain.sandbox.close()


def grade(domain, task, answer, model=None):
    grader = ToolsGrader(domain, model)
    return grader.grade(task, answer, labels(grader)[task.id])


@pytest.mark.reference
def test_the_papers_tasks_load_and_no_gold_moves_them(reference_data, tmp_path):
    source = reference_data / "claweval"
    tasks = load_tasks(domain_at(source))
    assert len(tasks) == 30
    assert load_tasks(domain_at(source / "tasks")) == tasks
    assert tasks[0].group == tasks[1].group == "calendar_scheduling"
    for task in tasks:
        folder = tmp_path / "tasks" / task.id
        folder.mkdir(parents=True)
        (folder / "fixtures").symlink_to(source / "tasks" / task.id / "fixtures")
        whole = yaml.safe_load((source / "tasks" / task.id / "task.yaml").read_text())
        assert any(whole.get(key) for key in GOLD)
        kept = {key: whole[key] for key in ("prompt", "tools", "services")}
        (folder / "task.yaml").write_text(yaml.safe_dump(kept, sort_keys=False))
    assert load_tasks(domain_at(tmp_path)) == tasks


def made_up(folder, name, **more):
    service = {"name": "todo", "command": "python mock_services/todo/server.py", "port": 1}
    (folder / "tasks" / name).mkdir(parents=True)
    definition = {"prompt": {"text": "Work."}, "services": [service | more.pop("service", {})]}
    (folder / "tasks" / name / "task.yaml").write_text(yaml.safe_dump(definition | more))


def test_tasks_that_cannot_run_are_left_out_unless_they_are_named(tmp_path):
    made_up(tmp_path, "T1_plain")
    made_up(tmp_path, "T2_chat", user_agent={"enabled": True})
    made_up(tmp_path, "T3_web", service={"command": "python mock_services/web_real/server.py"})
    assert [task.id for task in load_tasks(domain_at(tmp_path))] == ["T1_plain"]
    (tmp_path / "ids.txt").write_text("T3_web")
    with pytest.raises(BadInput, match="needs the web_real service"):
        load_tasks(domain_at(tmp_path, tmp_path / "ids.txt"))


def test_tasks_without_their_checkout_are_refused_before_any_work(tmp_path):
    made_up(tmp_path, "T1_plain")
    domain = domain_at(tmp_path)
    with pytest.raises(BadInput, match="whole checkout"):
        domain.prepare(load_tasks(domain))


@pytest.mark.parametrize("path", ["task.yaml", "fixtures/../grader.py"])
def test_a_service_is_given_fixtures_only(tmp_path, path):
    command = "python mock_services/calendar/server.py"
    made_up(tmp_path, "T1_a", service={"command": command, "env": {"X": f"tasks/T1_a/{path}"}})
    with pytest.raises(BadInput, match="not a fixture"):
        load_tasks(domain_at(tmp_path))


@pytest.mark.docker
def test_services_are_fresh_frozen_offline_and_without_gold(load):
    domain, task = load(SCHEDULING)
    calls = [("calendar_create_event", BOOKING), ("calendar_list_events", {"date": "2026-03-02"})]
    answer = act(domain, task, calls)
    assert act(domain, task, calls) == answer
    # The mock moves its events to "tomorrow", and they are still on the prompt's date.
    assert parsed(answer).actions[1].result["total"] > 1
    assert task.fields["today"] == "Sunday 2026-03-01"

    look = (
        "import pathlib, socket\n"
        "def main(guest, order):\n"
        "    files = [p.name for p in pathlib.Path('tasks').rglob('*') if p.is_file()]\n"
        "    return files, [name for _, name in socket.if_nameindex()]\n"
    )
    with domain.suite.start(task) as connection:
        connection.do("write", files={"look.py": look})
        files, interfaces = connection.do("run", script="look.py", order=None)
    assert files == ["events.json"]
    assert not [name for name in interfaces if name.startswith(("eth", "en"))]


def test_a_service_that_names_no_fixture_gets_its_default_one(load):
    domain, task = load("T014_meeting_notes")
    (service,) = domain.suite.definition(task.id).services
    (path,) = domain.suite.checkout.fixtures(task.id, service)
    assert path.startswith("tasks/T013zh_meeting_notes/fixtures/notes/")


def own_score(checkout, name, calls, message):
    """The score that claw-eval's own command prints, from real servers on the real clock."""
    engine = Engine()
    image = guest_image(engine, IMAGE, Environment((*PACKAGES, "openai", "uvicorn")))
    variables = {"PYTHONPATH": f"{image.packages}:/tmp/src", "PYTHONUTF8": "1"}
    with open_workspace(
        engine, image.id, Confinement(readable=(checkout,)), variables
    ) as workspace:
        copy = f"cp -r --parents src mock_services tasks/{name} /tmp"
        assert workspace.exec(copy, folder=str(checkout)).ok
        workspace.write("/tmp/run.py", Path(__file__).with_name("own_pipeline.py").read_bytes())
        order = json.dumps([name, calls, message]).encode()
        done = workspace.exec("python3 run.py", 300, order, "/tmp")
    engine.close()
    assert done.ok, done.text
    return float(re.search(r"task_score:\s+([\d.]+)", done.text)[1])


@pytest.mark.docker
@pytest.mark.parametrize(
    ("name", "calls", "message"),
    [
        (
            PLAN,
            [
                ("todo_create_task", {"title": "Lay out src/datautils"}),
                ("todo_create_task", {"title": "Add tests"}),
                ("todo_list_tasks", {"status": 7}),
            ],
            "The plan covers tests and a README.",
        ),
        (
            TRIAGE,
            [
                ("gmail_list_messages", {}),
                *[("gmail_get_message", {"message_id": f"msg_00{n}"}) for n in range(1, 6)],
                ("gmail_send_message", {}),
            ],
            "Summary. P0: the outage and its alert. P4: a flash sale.",
        ),
    ],
)
def test_scores_equal_those_of_its_own_pipeline(checkout, load, name, calls, message):
    domain, task = load(name)
    score = grade(domain, task, act(domain, task, calls, message))
    assert 0.2 < score < 1
    assert score == pytest.approx(own_score(checkout, name, calls, message), abs=0.005)


def book(request):
    if len(request["messages"]) > 1:
        return "Booked for 14:30."
    return [tool_call("calendar_create_event", **BOOKING)]


@pytest.mark.docker
def test_a_model_graded_task_asks_the_graders_model(load):
    domain, task = load(SCHEDULING)
    with scripted(domain.experiment, book) as (model, _):
        answer = solve(domain, model, Harness.of(domain.seed_harness), task).answer

    def score(*replies, seed):
        replies = list(replies)
        experiment = domain.experiment.model_copy(update={"seed": seed})
        with scripted(experiment, lambda _: replies.pop(0), grader=True) as (model, requests):
            result = grade(domain, task, answer, model)
        assert not replies and all("Booked for 14:30." in text_of(r) for r in requests)
        return result

    low = score('{"score": 0, "reasoning": "Thin."}', seed=1)
    assert 0 < low < score("Not JSON.", '{"score": 1, "reasoning": "Clear."}', seed=2)
    with pytest.raises(BadInput, match=r"model\.grader"):
        score(*["Not JSON."] * 5, seed=3)


@pytest.mark.docker
def test_an_outage_of_the_graders_model_is_not_a_score(load):
    domain, task = load(SCHEDULING, model={"name": "scripted", "retry_seconds": 0})
    answer = act(domain, task, [("calendar_create_event", BOOKING)])
    down = scripted(domain.experiment, lambda _: Status(503), grader=True)
    with down as (model, _), pytest.raises(Outage):
        grade(domain, task, answer, model)
