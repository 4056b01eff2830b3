"""From a user's own files to an experiment."""

import tomllib
from pathlib import Path

import pytest

from tests.support.cases import sql
from tests.support.running import evolve, tthe
from tests.support.scripted.agents import responder, role_of
from tests.support.scripted.server import ScriptedServer
from tthe.experiment_file import load_experiment


@pytest.fixture
def server():
    with ScriptedServer(responder(sql)) as scripted:
        yield scripted


@pytest.fixture
def own_files(tmp_path, monkeypatch):
    sql.experiment(tmp_path, "absent")
    rows = "".join(f"{question};someone\r\n" for question in sql.QUERIES)
    (tmp_path / "questions.csv").write_text(f"Question;Asked by\r\n{rows}", encoding="utf-8-sig")
    monkeypatch.chdir(tmp_path)


def test_init_needs_no_hand_edit_for_another_endpoint(own_files, server, tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "shop-dummy")
    own = ["--tasks", "questions.csv", "--database", "shop.sqlite", "--api-key-env", "SHOP_KEY"]
    model = ["--provider", "openai", "--model", 'a "quoted" name', "--base-url", server.url]
    path = Path(tthe("init", "my shop", *own, *model, "--set", "search.rounds=0")["experiment"])

    assert tomllib.loads(path.read_text())["search"] == {"rounds": 0}
    assert evolve(path).experiment == "my-shop"
    assert {request["model"] for request in server.requests} == {'a "quoted" name'}
    assert server.keys == {"Bearer shop-dummy"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--tasks none.csv --database shop.sqlite", "none.csv does not exist"),
        ("--tasks questions.csv", "`tasks.databases` is required"),
        ("--tasks questions.csv --database questions.csv", "no SQLite or DuckDB database"),
        ("--database postgresql://me:secret@127.0.0.1/shop", "take the password out"),
        ("--provider openai", "needs --model"),
        ("--api-key-env sk-not-a-name", "not the key itself"),
        ("--teacher-provider openai", "--teacher"),
        ("--teacher big --teacher-api-key-env sk-not-a-name", "not the key itself"),
        ("--agent .", "go together"),
        ("--agent . --entry absent:answer --tasks questions.csv", "absent"),
        ("--set search.round=1", "search.rounds"),
    ],
)
def test_init_names_what_is_wrong_and_writes_nothing(own_files, arguments, cause):
    assert cause in tthe("init", "new", *arguments.split(), code=2)["error"]
    assert not Path("new").exists()


def test_init_overwrites_nothing(own_files):
    tthe("init", ".", "--tasks", "questions.csv", "--database", "shop.sqlite")
    Path("harness.py").write_text("# mine")

    assert "already exists" in tthe("init", ".", "--database", "shop.sqlite", code=2)["error"]
    assert Path("harness.py").read_text() == "# mine"


def test_init_takes_a_teacher_on_its_own_endpoint(own_files, server, monkeypatch):
    monkeypatch.setenv("TEACHER_KEY", "teacher-dummy")
    with ScriptedServer(responder(sql)) as teacher:
        options = (
            f"--tasks questions.csv --database shop.sqlite --base-url {server.url} --teacher big "
            f"--teacher-provider openai --teacher-base-url {teacher.url} "
            "--teacher-api-key-env TEACHER_KEY --set model.teacher.max_tokens=900 "
            "--set search.branches=1 --set search.rounds=1"
        )
        path = Path(tthe("init", "shop", *options.split())["experiment"])
        evolve(path)

    assert tomllib.loads(path.read_text())["model"]["teacher"]["max_tokens"] == 900
    assert set(map(role_of, server.requests)) == {"solver"}
    assert {request["model"] for request in teacher.requests} == {"big"}
    assert teacher.keys == {"Bearer teacher-dummy"}


def test_text_options_choose_the_text_domain(own_files):
    Path("desks.txt").write_text("sales\nsupport\n")
    options = ["--labels", "desks.txt", "--instructions", "[Urgent] Route it."]
    tthe("init", "desk", "--tasks", "questions.csv", *options)

    experiment = load_experiment("desk/experiment.toml")
    assert (experiment.domain, experiment.options["instructions"]) == ("text", options[-1])
    assert experiment.options["labels"] == str(Path("desks.txt").resolve())
