"""What a run takes from the experiment's files before it spends."""

import json

import pytest

from tests.support.cases import sql
from tests.support.running import evolve
from tests.support.scripted.server import ScriptedServer
from tthe.domains.sql.domain import SqlDomain
from tthe.errors import BadInput
from tthe.experiment_file import load_experiment
from tthe.pipelines.pending import check_set_up
from tthe.runs.session import open_session


def test_an_experiment_keeps_its_matching_rule_when_its_file_is_converted(shop, tmp_path):
    def rule(*overrides):
        with open_session(load_experiment(path, overrides)) as session:
            return session.domain.match

    path, _ = shop(search={"rounds": 0})
    question, (query, _) = next(iter(sql.QUERIES.items()))
    row = {"db_id": "shop", "question": question, "evidence": "", "SQL": query}
    (tmp_path / "tasks.json").write_text(json.dumps([row]))
    (tmp_path / "tasks.csv").write_text(f"{','.join(row)}\n{','.join(row.values())}\n")
    converted = "tasks.path=tasks.csv"
    assert (rule(), rule(converted)) == ("bird", "meaning")

    first = evolve(path)
    assert evolve(path, converted) == first
    assert (rule(converted), rule(converted, "name=other")) == ("bird", "meaning")


@pytest.mark.parametrize("passes_tools", [False, True])
def test_the_solver_is_tried_with_tools_only_if_the_harness_gives_it_some(
    shop, tmp_path, monkeypatch, passes_tools
):
    monkeypatch.setattr(SqlDomain, "stateful", True)
    call = "ctx.chat('q', tools=[])" if passes_tools else "ctx.llm('q')"
    (tmp_path / "seed.py").write_text(f"def solve(task, ctx): return {call}")
    with ScriptedServer(lambda request: "OK") as teacher:
        roles = {"teacher": {"provider": "openai", "base_url": teacher.url}}
        path, solver = shop(harness="seed.py", model=roles)
        with open_session(load_experiment(path)) as session:
            check_set_up(session)
    assert {bool(probe["tools"]) for probe in solver.probes} == {passes_tools}


def test_a_seed_folder_that_holds_the_tasks_is_refused(shop, tmp_path):
    path, _ = shop(harness=".")
    (tmp_path / "harness.py").write_text("def solve(task, ctx): return 'SELECT 1'")
    with pytest.raises(BadInput, match="holds tasks or labels"):
        evolve(path)
