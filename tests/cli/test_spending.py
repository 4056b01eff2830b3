"""`run` says what it will cost, and pays for nothing twice."""

import pytest
from typer.testing import CliRunner

import tthe as library
from tests.support.cases import sql
from tests.support.running import evolve, tthe
from tests.support.scripted.agents import responder
from tests.support.scripted.server import Status
from tthe.cli import app
from tthe.home import POINTER


def test_a_run_shows_its_estimate_and_budget_before_it_spends(shop):
    path, server = shop(model={"name": "claude-haiku-4-5"}, budget={"tokens": 10})
    expected = tthe("run", path, "--dry-run")
    assert expected["ends_early"]
    assert 0 < expected["dollars"] < expected["tokens"] * 5e-6

    result = CliRunner().invoke(app, ["run", str(path)])

    assert (result.exit_code, server.requests) == (3, [])
    for fact in (f"{expected['tokens']:,} tokens ($", "Budget: 10 tokens", "end the run early"):
        assert fact in result.stderr


def test_a_known_teacher_is_priced_beside_an_unknown_solver(shop):
    path, _ = shop(model={"teacher": "claude-haiku-4-5"})
    expected = tthe("run", path, "--dry-run")
    assert expected["dollars"] is None
    assert expected["known_dollars"] > 0


def test_the_limit_that_ends_a_run_first_is_named(shop):
    path, _ = shop(budget={"prices": {"input": 1000, "output": 1000}})
    assert not tthe("run", path, "--dry-run")["ends_early"]
    arguments = ["run", str(path), "--dry-run", "--set", "budget.dollars=0.01"]
    assert "raise budget.dollars" in CliRunner().invoke(app, arguments).stdout


@pytest.mark.parametrize("first", ["apart", ".", ".."])
def test_an_experiment_finds_its_store_from_any_folder(shop, tmp_path, monkeypatch, first):
    monkeypatch.delenv("TTHE_HOME")
    path, server = shop()
    nested = tmp_path / "project" / "shop" / path.name
    for folder in (nested.parent / "apart", tmp_path / "elsewhere"):
        folder.mkdir(parents=True)
    path = path.rename(nested)
    monkeypatch.chdir(path.parent / first)
    served, sent = evolve(path).in_service, len(server.requests)
    if first != "apart":
        path.with_name(POINTER).unlink()  # As an earlier release left it.

    monkeypatch.chdir(tmp_path / "elsewhere")
    assert evolve(path).in_service == served
    assert len(server.requests) == sent
    assert tthe("history", path)["in_service"] == served
    assert tthe("show", path)["batches"]
    with library.load(path) as agent:
        assert agent.harness == served
    assert not list((tmp_path / "elsewhere").iterdir())


@pytest.mark.parametrize("role", ["solver", "proposer", "adjudicator"])
def test_a_role_that_never_once_works_is_bad_set_up(shop, role):
    path, server = shop({role: lambda request: Status(400, "This model takes no such request.")})

    assert "takes no such request" in tthe("run", path, code=2)["error"]

    server.respond = responder(sql)
    assert tthe("run", path)["scores"]["transductive"] == 1
