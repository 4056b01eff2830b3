"""The `init` example, through the commands that a user runs."""

import pytest

from tests.support.cases import repository as case
from tests.support.releases import read_rows
from tests.support.running import evolve, tthe
from tests.support.scripted.agents import responder
from tests.support.scripted.server import ScriptedServer
from tthe.domains.conformance import check

ONE_TASK = ["options.image=tthe-base", "tasks.ids=one.txt", "search.branches=1"]


@pytest.fixture
def example(tmp_path):
    tthe("init", tmp_path / "issues", "--domain", "repository")
    (tmp_path / "issues" / "one.txt").write_text("lost-cents")
    return tmp_path / "issues" / "experiment.toml"


def flags(settings):
    return [part for setting in settings for part in ("--set", setting)]


@pytest.mark.docker
def test_the_example_conforms(example):
    assert [finding for finding in check(example, ONE_TASK) if not finding.passed] == []


@pytest.mark.docker
def test_predictions_are_the_answers_behind_each_score(example, tmp_path):
    with ScriptedServer(responder(case)) as server:
        settings = [*ONE_TASK, f"model.base_url={server.url}", "judge.strictness=0"]
        evolve(example, *settings)

    def exported(*choice):
        tthe("predictions", example, "--out", tmp_path / "out.jsonl", *choice, *flags(settings))
        [row] = read_rows(tmp_path / "out.jsonl")
        assert row["instance_id"] == "lost-cents"
        assert row["model_patch"].startswith("diff --git")
        return row["model_name_or_path"], case.is_right(row["model_patch"])

    assert exported() == ("issues-prequential", False)
    assert exported("--of", "seed") == ("issues-seed", False)
    assert exported("--of", "transductive") == ("issues-transductive", True)
    assert exported("--of", "adjudicated") == ("issues-adjudicated", True)
    assert exported("--harness", example.with_name("harness.py")) == ("issues-harness", False)


def test_predictions_are_refused_with_a_reason(example, tmp_path):
    out, tasks = tmp_path / "out.jsonl", example.with_name("issues.jsonl")
    for reason, arguments in {
        "tthe run": [out],
        "own files": [tasks],
        "either": [out, "--of", "seed", "--harness", example.with_name("harness.py")],
    }.items():
        assert reason in tthe("predictions", example, "--out", *arguments, code=2)["error"]
    assert not out.exists()


@pytest.mark.parametrize("command", ["run", "solve"])
def test_without_docker_no_model_is_asked(example, tmp_path, monkeypatch, command):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent.sock")
    with ScriptedServer(responder(case)) as server:
        refusal = tthe(command, example, "--set", f"model.base_url={server.url}", code=2)
    assert "needs Docker" in refusal["error"]
    assert server.requests == []
