"""What a run cost, by role. Each cache key counts once, whoever paid for it."""

from collections.abc import Iterable, Sequence

from tthe.experiment.models import PriceSettings
from tthe.models.budget import dollars
from tthe.models.types import Usage
from tthe.runs.history import Link
from tthe.runs.spending import evolution_usage
from tthe.runs.tables import SEED_TRACES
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
    roles: list[Spend]
    evolution: Spend
    seed: Spend
    """The seed harness on every task. It only measures, and shares replies with evolution."""
    stale: Spend
    """What stale batches used that no current batch does."""


def cost_of(chain: Sequence[Link], prices: PriceSettings | None) -> Cost:
    current = [link.partition for link in chain if not link.stale]
    used = {usage.key: usage for usage in evolution_usage(current)}
    stale = evolution_usage(link.partition for link in chain if link.stale)
    seed = (u for p in current for solve in p.find(SEED_TRACES) or () for u in solve.usage)
    roles = dict.fromkeys([*ROLES, *(usage.role for usage in used.values())])
    return Cost(
        roles=[_spend(r, (u for u in used.values() if u.role == r), prices) for r in roles],
        evolution=_spend("all of evolution", used.values(), prices),
        seed=_spend("the seed harness alone", seed, prices),
        stale=_spend("stale batches", (u for u in stale if u.key not in used), prices),
    )


def _spend(name: str, usages: Iterable[Usage], prices: PriceSettings | None) -> Spend:
    once = {usage.key: usage for usage in usages}.values()
    return Spend(
        name=name,
        calls=len(once),
        input=sum(usage.input_tokens for usage in once),
        cached=sum(usage.cache_read_tokens + usage.cache_write_tokens for usage in once),
        output=sum(usage.output_tokens for usage in once),
        tokens=sum(usage.tokens for usage in once),
        dollars=dollars(once, prices) if prices else None,
    )
