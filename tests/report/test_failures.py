"""What `run` ends with, and the report opens with, when something went wrong."""

import pytest

from tests.report.runs import remove
from tests.support import lessons
from tests.support.running import evolve, tthe
from tests.support.scripted.replies import Ending, Status
from tests.support.scripted.server import ScriptedServer
from tthe.errors import BudgetSpent
from tthe.home import Home
from tthe.runs.stops import noting_stop
from tthe.runs.tables import COMMITS
from tthe.store.store import Store


@pytest.fixture(autouse=True)
def key(no_key, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-key-for-tests")


def test_failed_solves_and_proposals_are_counted_and_quoted(tmp_path):
    def solver(request):
        if lessons.item_of(request) == 1:
            return Status(400, "no such parameter", kind="invalid_request_error")
        return "```sql\nSELECT -1\n```"

    proposer = lambda request: lessons.submit("def solve(:\n")  # noqa: E731
    with ScriptedServer(lessons.model(solver=solver, proposer=proposer)) as server:
        evolve(path := lessons.write_lessons(tmp_path, server.url, 9))
    conclusion = tthe("show", path)["conclusion"]
    assert conclusion["headline"] == "No edit could be tried: 1 proposal, and none was valid."
    notes = "\n".join(conclusion["notes"])
    assert "1 of 9 solves ended as `rejected` (the server refused a request)" in notes
    assert "no such parameter" in notes
    assert "replaced or discarded" not in notes
    assert "1 of 1 proposal failed the check `loads`: SyntaxError" in notes
    shared = tthe("report", path, "--share", "--out", tmp_path / "shared.html")["conclusion"]
    assert "`rejected`" in str(shared)
    assert "no such parameter" not in str(shared)


def test_replies_that_were_cut_only_for_the_seed_are_no_fault_to_mend(tmp_path):
    def solver(request):
        if lessons.LESSONS[0] in request["system"] or lessons.item_of(request) != 0:
            return lessons.model()(request)
        return Ending("max_tokens")

    with ScriptedServer(lessons.model(solver=solver)) as server:
        evolve(path := lessons.write_lessons(tmp_path, server.url, 9))
    conclusion = tthe("show", path)["conclusion"]
    [note] = [note for note in conclusion["notes"] if "cut_off" in note]
    assert note.endswith("`max_tokens`), but only in harnesses that were replaced or discarded.")
    calls = conclusion["figures"][-1]["meaning"]
    assert calls == "In all, 9 answers took 9 model calls before, and 9 after."


def test_the_advice_raises_the_budget_that_ran_out(shop, tmp_path):
    stored = shop.copy(tmp_path)
    remove(stored, COMMITS, 1)
    with pytest.raises(BudgetSpent), noting_stop(stored.store, "trial"):
        raise BudgetSpent("The budget is spent. Raise budget.grader_tokens.")
    command = stored.tthe("show")["conclusion"]["next"]["command"]
    assert command.endswith("--set budget.grader_tokens=15000000")


def test_a_run_that_ran_out_of_budget_says_so_and_counts_all_that_was_paid(tmp_path):
    budget = {"tokens": 20_000, "prices": {"input": 1, "output": 1}}
    limits = {"max_tokens": 100, "agent_max_tokens": 100}
    with ScriptedServer(lessons.model()) as server:
        path = lessons.write_lessons(tmp_path, server.url, 27, budget=budget, model=limits)
        with pytest.raises(BudgetSpent), noting_stop(Store(Home.from_environment().store), "trial"):
            evolve(path)
        shown, calls = tthe("show", path), len(server.requests)
        conclusion, paid = shown["conclusion"], shown["paid"]["total"]
        assert conclusion["headline"] == "The budget ran out after 1 of 3 batches."
        assert paid["calls"] >= calls > shown["cost"]["evolution"]["calls"]
        assert paid["dollars"] > shown["cost"]["evolution"]["dollars"] > 0

        command, raised = conclusion["next"]["command"].split(" --set ")
        assert command == f"tthe run {path}"
        evolve(path, raised)
    assert tthe("show", path)["conclusion"]["advice"] == "ship"
