import pytest

from tests.support.running import commits, spelled, tthe
from tests.support.scenario import Scenario
from tests.support.scripted.server import ScriptedServer


@pytest.mark.reference
def test_fifty_spider_questions_chain_their_commits_and_pay_for_nothing_twice(
    reference_data, tmp_path
):
    scenario = Scenario(reference_data / "spider", pace=0, search="branches")
    with ScriptedServer(scenario.respond) as server:
        path = scenario.write(tmp_path, server.url)
        first = tthe("run", path)
        sent = spelled(server.requests)
        again = tthe("run", path)

    incoming, committed = zip(*commits(first), strict=True)
    assert len(committed) == 5
    assert incoming[1:] == committed[:-1]
    assert len(set(committed)) > 1
    assert all(batch["proposals"] == {"valid": 9} for batch in first["batches"])
    assert len(set(sent)) == len(sent) == len(server.requests)
    assert again == first
