import threading

import pytest
from genai_prices import Usage as Counts
from genai_prices import calc_price

from tests.models.support import call
from tthe.errors import BadInput, BudgetSpent
from tthe.util.concurrency import gather, spawn

PRICES = {"input": 2, "output": 10}


@pytest.fixture
def server(serve):
    return serve(lambda request: "word" * 80)


def billed(server):
    return sum(sum(usage.values()) for _, usage in server.usages)


def test_a_crowd_of_calls_uses_the_budget_up_without_passing_it(server, connect):
    gateway = connect(server, max_tokens=300, budget={"tokens": 2000})
    futures = [spawn(lambda n=n: gateway.ask(call(f"q{n}"))) for n in range(60)]
    errors = [future.exception() for future in futures]
    assert {type(error) for error in errors} == {type(None), BudgetSpent}
    # Six holds fill the budget, so reaching this far means that calls waited for them to settle.
    assert 2000 - 320 < gateway.spent().tokens == billed(server) <= 2000


def test_totals_outlast_a_run_and_cache_hits_are_free(server, connect):
    connect(server, max_tokens=4096).ask(call())
    resumed = connect(server, max_tokens=4096, budget={"tokens": 4150})
    assert resumed.ask(call()).text
    with pytest.raises(BudgetSpent, match=r"Raise budget\.tokens"):
        resumed.ask(call("new"))
    raised = connect(server, budget={"tokens": 100_000})
    raised.ask(call("new", "judge"))
    spent = raised.spent()
    assert (spent.calls, spent.dollars, raised.sent) == ({"judge": 1, "solver": 1}, None, 1)
    assert spent.tokens == billed(server)


def test_dollars_follow_the_prices(server, connect):
    gateway = connect(server, max_tokens=100, budget={"dollars": 0.0015, "prices": PRICES})
    usage = gateway.ask(call()).usage
    assert gateway.spent().dollars == (2 * usage.input_tokens + 10 * usage.output_tokens) / 1e6
    with pytest.raises(BudgetSpent, match=r"Raise budget\.dollars"):
        gateway.ask(call("more"))
    with pytest.raises(BadInput, match=r"budget\.prices"):
        connect(server, budget={"dollars": 1})


def test_a_grader_spends_only_its_own_budget(server, connect):
    connect(server, grades=True, budget={"tokens": 0}).ask(call(role="grader"))
    assert connect(server).spent().tokens == 0
    with pytest.raises(BudgetSpent, match=r"Raise budget\.grader_tokens"):
        connect(server, grades=True, budget={"grader_tokens": 4150}).ask(call("more", "grader"))


def test_experiments_of_one_account_share_totals_and_concurrency(serve, connect):
    together = threading.Barrier(3, timeout=60)
    server = serve(lambda request: f"number {together.wait()}")
    arms = [
        connect(server, concurrency=3, experiment={"name": name}, budget={"account": "study"})
        for name in ("a", "b")
    ]
    gather(lambda n: arms[n % 2].ask(call(f"q{n}")), range(24))
    assert server.peak == 3
    assert [arm.spent().calls for arm in arms] == [{"solver": 24}] * 2
    assert connect(server, experiment={"name": "a"}).spent().calls == {}


def test_each_role_is_priced_by_its_own_model(server, connect):
    teacher = {"provider": "openai", "name": "gpt-5", "base_url": server.url}
    free = {"input": 0, "output": 0}
    gateway = connect(server, prices=free, teacher=teacher, judge={"prices": PRICES})
    _, taught, judged = (gateway.ask(call(r, r)).usage for r in ("solver", "signal", "judge"))
    published = calc_price(Counts(**taught.counts()), "gpt-5").total_price
    given = (2 * judged.input_tokens + 10 * judged.output_tokens) / 1e6
    assert gateway.spent().dollars == pytest.approx(float(published) + given)


def test_a_long_prompt_pays_its_higher_published_price(server, connect):
    gateway = connect(server, name="claude-haiku-5-5")
    usages = [gateway.ask(call("word" * size)).usage for size in (90_000, 110_000)]
    published = [calc_price(Counts(**u.counts()), "claude-haiku-5-5").total_price for u in usages]
    assert published[1] > 2 * published[0]
    assert gateway.spent().dollars == pytest.approx(float(sum(published)))
