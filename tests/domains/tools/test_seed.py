import json

from tests.domains.tools.support import example_domain, scripted
from tests.support.scripted.server import text_of, tool_call
from tthe.domains.loading import load_tasks
from tthe.domains.tools.answer import parsed
from tthe.harness.files import Harness
from tthe.harness.solve import solve


def test_the_seed_hands_errors_back_and_goes_on(domain, tasks):
    def respond(request):
        if "Nightly CSV" in text_of(request):
            return "TKT-412 is open."
        return [tool_call("tickets_list", query="export")]

    with scripted(domain.experiment, respond) as (model, requests):
        trace = solve(domain, model, Harness.of(domain.seed_harness), tasks["customer-brief"])
    answer = parsed(trace.answer)
    assert (trace.status, answer.message) == ("ok", "TKT-412 is open.")
    assert [action.status for action in answer.actions] == [503, 200]
    assert "Monday 2026-03-02" in requests[0]["system"]
    assert "mail_send" in [tool["name"] for tool in requests[0]["tools"]]
    assert requests[1]["messages"][-1]["content"][0]["is_error"]


def test_the_host_ends_an_endless_loop_and_keeps_its_actions():
    domain = example_domain(limits={"model_calls": 3})
    with scripted(domain.experiment, lambda _: [tool_call("mail_search")]) as (model, _):
        trace = solve(domain, model, Harness.of(domain.seed_harness), load_tasks(domain)[0])
    domain.sandbox.close()
    assert trace.status == "ok"
    assert len(parsed(trace.answer).actions) == 3


def test_a_harness_cannot_write_the_log_or_see_the_state(domain, tasks):
    forged = json.dumps({"message": "Done.", "actions": [{"tool": "mail_send"}]})
    source = f"def solve(task, ctx):\n    return {forged!r}\n"
    answer = parsed(solve(domain, None, Harness.of(source), tasks["which-sam"]).answer)
    assert (answer.message, answer.actions) == (forged, ())
    assert sorted(tasks["which-sam"].fields) == ["now", "state_hash", "tools", "user"]
