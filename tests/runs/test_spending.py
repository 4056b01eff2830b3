"""The budget, and the estimate of `run --dry-run`, against what the server was really asked."""

import pytest

from tests.support.running import tthe
from tthe.evolution.estimate import TRYING_TURNS

SHORT_REPLIES = ["model.max_tokens=100", "model.agent_max_tokens=500"]
PRICES = ["budget.prices.input=2", "budget.prices.output=10"]


def tokens(server):
    return sum(sum(usage.values()) for _, usage in server.usages)


def dollars(server):
    rates = {"output_tokens": 10, "cache_creation_input_tokens": 2.5}
    counts = (item for _, usage in server.usages for item in usage.items())
    return sum(count * rates.get(kind, 2) for kind, count in counts) / 1e6


@pytest.mark.parametrize(("unit", "billed"), [("tokens", tokens), ("dollars", dollars)])
def test_a_budget_stops_the_run_holds_across_resumes_and_loses_nothing(
    trial, unbroken, unit, billed
):
    most = billed(unbroken.trial.server) * 0.95
    limit = int(most) if unit == "tokens" else most
    settings = [*SHORT_REPLIES, *PRICES]

    for _ in range(2):
        error = trial.run(*settings, f"budget.{unit}={limit}", code=3)["error"]
        assert f"Raise budget.{unit}" in error
        assert limit / 2 < billed(trial.server) <= limit
        assert trial.replies_kept() == len(trial.server.requests)

    result = trial.run(*settings)
    assert result["scores"] == unbroken.result["scores"]
    assert trial.sent().total() == unbroken.trial.sent().total()


def test_a_dry_run_needs_no_key_and_is_of_the_right_size(trial, unbroken, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    estimate = tthe("run", trial.path, "--dry-run")

    assert trial.server.requests == trial.files("experiments/*/*/*") == []
    # Scripted proposers submit in their first turn, try nothing, and mend all in the first batch.
    actual = tokens(unbroken.trial.server)
    assert actual <= estimate["tokens"] <= 3 * TRYING_TURNS * actual
    for role, used in unbroken.result["tokens"].items():
        assert used <= estimate["roles"][role]["input_tokens"], role
