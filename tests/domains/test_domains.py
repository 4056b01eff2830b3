"""The same full run, and the same label firewall, in every domain."""

import importlib
import json

import pytest

from tests.support.running import commits, spelled, tthe, write_experiment
from tests.support.scripted.agents import responder, role_of
from tests.support.scripted.server import ScriptedServer
from tthe.domains import BUILT_IN
from tthe.domains.sql.domain import SqlDomain
from tthe.tasks.types import Task

MODULES = {name: importlib.import_module(f"tests.support.cases.{name}") for name in BUILT_IN}
CASES = [pytest.param(case, id=name, marks=case.MARKS) for name, case in MODULES.items()]


def run_with(case, labels, folder):
    """What was sent and what came of it. Each labelling has its own home, and the same files."""
    folder.mkdir(exist_ok=True)
    with ScriptedServer(responder(case)) as server:
        path = write_experiment(folder, case.experiment(folder, labels), server.url)
        result = tthe("run", path, home=folder.with_name(f"home-{labels}"))
    return server.requests, result


def assert_labels_do_not_matter(case, folder):
    runs = [run_with(case, labels, folder) for labels in ("true", "scrambled", "absent")]
    for requests, result in runs[1:]:
        assert spelled(requests) == spelled(runs[0][0]), "the labels changed a request"
        assert commits(result) == commits(runs[0][1]), "the labels changed a commit"
    return runs


@pytest.mark.parametrize("case", CASES)
def test_a_full_run_improves_and_labels_have_no_say_in_it(case, tmp_path):
    (requests, true), (_, scrambled), (_, absent) = assert_labels_do_not_matter(
        case, tmp_path / "x"
    )

    assert {"solver", "proposer", "adjudicator"} <= set(map(role_of, requests))
    (seed, first), (second, last) = commits(true)
    assert second == first
    assert last != seed
    assert true["scores"]["seed"] < true["scores"]["transductive"] == 1
    assert true["scores"]["seed"] <= true["scores"]["prequential"] < 1
    assert scrambled["scores"] != true["scores"]
    assert set(absent["scores"].values()) == {None}


def test_the_firewall_test_notices_a_planted_leak(tmp_path, monkeypatch):
    def leaky_background(domain, task: Task):
        rows = json.loads(domain.experiment.tasks.path.read_text())
        return next(row.get("sql", "") for row in rows if row["id"] == task.id)

    monkeypatch.setattr(SqlDomain, "background", leaky_background)
    with pytest.raises(AssertionError, match="the labels changed a request"):
        assert_labels_do_not_matter(MODULES["sql"], tmp_path / "x")
