"""What a run cost, by role."""

from collections.abc import Sequence

from tthe.experiment import Experiment
from tthe.home import Home
from tthe.models.budget import Budget
from tthe.models.prices import Prices
from tthe.models.types import Usage
from tthe.runs.digests import Spending, by_role, merged
from tthe.scoring.summary import Digest
from tthe.store.locks import open_coordination
from tthe.store.tables import Row


class Spend(Row):
    name: str
    calls: int
    input: int
    cached: int
    """Input that was read from the provider's prompt cache, or written to it."""
    output: int
    tokens: int
    dollars: float | None


class Cost(Row):
    """What the committed batches used. Each cache key counts once, whoever paid for it."""

    roles: list[Spend]
    evolution: Spend
    seed: Spend
    """The seed harness on every task. It only measures, and shares replies with evolution."""
    stale: Spend
    """What stale batches used that no current batch does."""


class Paid(Row):
    """All that an account has paid: batches without a commit, comparisons and grading too."""

    account: str
    roles: list[Spend]
    total: Spend


def cost_of(digests: Sequence[Digest], seed: Spending, experiment: Experiment) -> Cost:
    used = merged(digest.spending for digest in digests if not digest.summary.stale)
    stale = merged(digest.spending for digest in digests if digest.summary.stale)
    prices = Prices(experiment)

    def spends(spent: Spending) -> list[Spend]:
        return [_spend(calls, total, prices) for calls, total in by_role(spent).values()]

    roles = spends(used)
    return Cost(
        roles=roles,
        evolution=_total("all of evolution", roles),
        seed=_total("the seed harness alone", spends(seed)),
        stale=_total("stale batches", spends({k: stale[k] for k in stale.keys() - used.keys()})),
    )


def paid_by(home: Home, experiment: Experiment) -> Paid | None:
    """None where this home has paid nothing, as when the store was copied to it."""
    if not (home.cluster or home.state.exists()):
        return None
    coordination, prices, roles = open_coordination(home), Prices(experiment), []
    for purse in ("run", "grader"):
        spent = Budget(experiment, coordination, purse).spent()
        roles += [_spend(spent.calls[role], total, prices) for role, total in spent.usage.items()]
    account = experiment.budget.account or experiment.name
    return Paid(account=account, roles=roles, total=_total("all paid", roles)) if roles else None


def _spend(calls: int, total: Usage, prices: Prices) -> Spend:
    return Spend(
        name=total.role,
        calls=calls,
        input=total.input_tokens,
        cached=total.cache_read_tokens + total.cache_write_tokens,
        output=total.output_tokens,
        tokens=total.tokens,
        dollars=prices.dollars([total]),
    )


def _total(name: str, parts: Sequence[Spend]) -> Spend:
    counts = ("calls", "input", "cached", "output", "tokens")
    dollars = [part.dollars for part in parts]
    return Spend(
        name=name,
        **{count: sum(getattr(part, count) for part in parts) for count in counts},
        dollars=sum(filter(None, dollars)) if dollars and None not in dollars else None,
    )
