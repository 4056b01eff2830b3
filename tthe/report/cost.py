"""What a run cost, by role."""

from collections.abc import Iterable, Sequence

from tthe.experiment import Experiment
from tthe.home import Home
from tthe.models.budget import Budget
from tthe.models.prices import Prices
from tthe.models.types import Usage
from tthe.runs.history import Link
from tthe.runs.spending import evolution_usage
from tthe.runs.tables import SEED_TRACES
from tthe.store.locks import open_coordination
from tthe.store.tables import Row

ROLES = ("solver", "signal", "proposer", "judge")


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


def cost_of(chain: Sequence[Link], experiment: Experiment) -> Cost:
    current, prices = [link.partition for link in chain if not link.stale], Prices(experiment)
    used = {usage.key: usage for usage in evolution_usage(current)}
    stale = evolution_usage(link.partition for link in chain if link.stale)
    seed = (u for p in current for solve in p.find(SEED_TRACES) or () for u in solve.usage)
    names = dict.fromkeys([*ROLES, *(usage.role for usage in used.values())])
    roles = [_spend(name, (u for u in used.values() if u.role == name), prices) for name in names]
    return Cost(
        roles=roles,
        evolution=_total("all of evolution", roles),
        seed=_spend("the seed harness alone", seed, prices),
        stale=_spend("stale batches", (u for u in stale if u.key not in used), prices),
    )


def paid_by(home: Home, experiment: Experiment) -> Paid | None:
    """None where this home has paid nothing, as when the store was copied to it."""
    if not (home.cluster or home.state.exists()):
        return None
    coordination, prices, roles = open_coordination(home), Prices(experiment), []
    for purse in ("run", "grader"):
        spent = Budget(experiment, coordination, purse).spent()
        for role, usage in spent.usage.items():
            update = {"calls": spent.calls[role]}
            roles.append(_spend(role, [usage], prices).model_copy(update=update))
    account = experiment.budget.account or experiment.name
    return Paid(account=account, roles=roles, total=_total("all paid", roles)) if roles else None


def _spend(name: str, usages: Iterable[Usage], prices: Prices) -> Spend:
    once = {usage.key: usage for usage in usages}.values()
    return Spend(
        name=name,
        calls=len(once),
        input=sum(usage.input_tokens for usage in once),
        cached=sum(usage.cache_read_tokens + usage.cache_write_tokens for usage in once),
        output=sum(usage.output_tokens for usage in once),
        tokens=sum(usage.tokens for usage in once),
        dollars=prices.dollars(once) if once else None,
    )


def _total(name: str, parts: Sequence[Spend]) -> Spend:
    counts = ("calls", "input", "cached", "output", "tokens")
    dollars = [part.dollars for part in parts if part.calls]
    return Spend(
        name=name,
        **{count: sum(getattr(part, count) for part in parts) for count in counts},
        dollars=sum(filter(None, dollars)) if dollars and None not in dollars else None,
    )
