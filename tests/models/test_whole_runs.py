"""What the endpoints' behaviour comes to in a run."""

import pytest

from tests.support.cases import sql
from tests.support.running import evolve, partition, tthe
from tests.support.scripted.agents import responder, role_of
from tests.support.scripted.dialects import Claude
from tests.support.scripted.server import ScriptedServer, Status, text_of
from tthe.errors import BadInput
from tthe.runs.tables import COMMITS


def roles(server):
    return {role_of(request) for request in server.requests}


def test_a_teacher_serves_every_role_but_the_solver_and_hears_what_that_takes(shop):
    with ScriptedServer(responder(sql)) as teacher:
        path, solver = shop(model={"teacher": {"provider": "openai", "base_url": teacher.url}})
        solver.dialect, solver.reports = Claude(), "a-newer-model"
        tthe("run", path)
        sent = [len(s.requests + s.probes) for s in (solver, teacher)]
        tthe("run", path)
    assert [len(s.requests + s.probes) for s in (solver, teacher)] == sent
    assert (len(solver.probes), len(teacher.probes)) == (1, 2)
    assert roles(solver) == {"solver"}
    assert {"proposer", "adjudicator"} <= roles(teacher)
    prompts = [text_of(r) for r in teacher.requests if role_of(r) == "proposer"]
    assert not any("temperature=" in prompt for prompt in prompts)
    assert partition().read(COMMITS)[0].reported_models == ["a-newer-model"]


def test_a_new_experiment_asks_again_after_a_rejection_or_at_another_address(shop):
    def broken(request):
        return Status(400, "bad day") if "pending" in text_of(request) else sql.solver(request)

    def solves(server):
        return [
            text_of(r) for r in server.requests if "\nQuestion: " in text_of(r) and not r["tools"]
        ]

    path, server = shop({"solver": broken})
    evolve(path)
    server.respond = responder(sql)
    server.requests.clear()
    evolve(path, "name=repaired")
    assert any("pending" in text for text in solves(server))
    assert not any("How many orders" in text for text in solves(server))
    with ScriptedServer(responder(sql)) as other:
        evolve(path, "name=elsewhere", f"model.base_url={other.url}")
    assert any("How many orders" in text for text in solves(other))


@pytest.mark.parametrize("role", ["proposer", "adjudicator"])
def test_a_role_that_never_works_is_a_bad_set_up_and_resumes_once_mended(shop, role):
    path, server = shop({role: lambda request: Status(400, "no such luck")})
    with pytest.raises(BadInput, match=r"has never worked.*no such luck"):
        evolve(path)
    server.respond = responder(sql)
    evolve(path)
    assert partition().read(COMMITS)[0].winner != "incumbent"
