"""An account's budget and concurrency limit, which hold over all the processes that share it.

The ledger keeps what was paid, and a hold for the most that each request in flight can cost.
"""

import secrets
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from tthe.errors import BadInput, BudgetSpent
from tthe.experiment import Experiment
from tthe.experiment.models import PriceSettings
from tthe.models.types import Usage
from tthe.store.locks import Coordination
from tthe.util.values import Json

Purse = Literal["run", "grader"]

CACHE_WRITE_PREMIUM = 1.25


@dataclass(frozen=True)
class Spent:
    """What an account has paid for, over all its runs."""

    usage: dict[str, Usage]
    """By role."""
    calls: dict[str, int]
    dollars: float | None
    """None without `budget.prices`."""

    @property
    def tokens(self) -> int:
        return sum(usage.tokens for usage in self.usage.values())


def dollars(usages: Iterable[Usage], prices: PriceSettings) -> float:
    read = prices.input if prices.cache_read is None else prices.cache_read
    write = prices.input * CACHE_WRITE_PREMIUM if prices.cache_write is None else prices.cache_write
    millionths = sum(
        usage.input_tokens * prices.input
        + usage.output_tokens * prices.output
        + usage.cache_read_tokens * read
        + usage.cache_write_tokens * write
        for usage in usages
    )
    return millionths / 1e6


class Budget:
    def __init__(self, experiment: Experiment, coordination: Coordination, purse: Purse) -> None:
        self._settings = settings = experiment.budget
        if settings.dollars is not None and settings.prices is None:
            raise BadInput(
                "budget.dollars needs budget.prices: input and output, per million tokens."
            )
        self._account = settings.account or experiment.name
        if experiment.model.provider == "replay":
            self._account += "/replay"  # Recorded replies take nothing from a live run's budget.
        self._concurrency = experiment.model.concurrency
        self._coordination, self._purse = coordination, purse

    def spent(self) -> Spent:
        with self._coordination.ledger(self._account) as ledger:
            return self._spent(ledger)

    def hold(self, most: Usage) -> str | None:
        """Set `most` aside. None if requests in flight must land first."""
        with self._coordination.ledger(self._account) as ledger:
            holds = ledger["holds"] = self._living(ledger.get("holds", {}))
            if len(holds) >= self._concurrency:
                return None
            spent, (tokens, cost) = self._spent(ledger), self._worst(most)
            tokens, cost = tokens + spent.tokens, cost + (spent.dollars or 0)
            if setting := self._exceeded(tokens, cost):
                raise BudgetSpent(self._explain(setting, spent, most))
            held = [hold for hold in holds.values() if hold["purse"] == self._purse]
            tokens += sum(hold["worst"][0] for hold in held)
            cost += sum(hold["worst"][1] for hold in held)
            if self._exceeded(tokens, cost):
                return None
            name, holder = secrets.token_hex(8), self._coordination.holder
            holds[name] = {"holder": holder, "purse": self._purse, "worst": self._worst(most)}
            return name

    def settle(self, hold: str, paid: Usage | None) -> None:
        with self._coordination.ledger(self._account) as ledger:
            ledger.get("holds", {}).pop(hold, None)
            if paid is not None:
                roles = ledger.setdefault(self._purse, {})
                totals = roles[paid.role] = Counter(roles.get(paid.role, {}))
                totals.update(paid.model_dump(exclude={"key", "role"}), calls=1)

    def _living(self, holds: dict[str, Json]) -> dict[str, Json]:
        holders = {hold["holder"] for hold in holds.values()}
        alive = set(filter(self._coordination.is_alive, holders))
        return {name: hold for name, hold in holds.items() if hold["holder"] in alive}

    def _spent(self, ledger: dict[str, Json]) -> Spent:
        roles, prices = dict(sorted(ledger.get(self._purse, {}).items())), self._settings.prices
        usage = {role: Usage(key="", role=role, **totals) for role, totals in roles.items()}
        calls = {role: totals["calls"] for role, totals in roles.items()}
        return Spent(usage, calls, dollars(usage.values(), prices) if prices else None)

    def _worst(self, most: Usage) -> tuple[int, float]:
        """In tokens and dollars. The input may be billed as a write to the prompt cache."""
        if (prices := self._settings.prices) is None:
            return most.tokens, 0
        written = most.model_copy(
            update={"input_tokens": 0, "cache_write_tokens": most.input_tokens}
        )
        return most.tokens, max(dollars([most], prices), dollars([written], prices))

    def _exceeded(self, tokens: int, cost: float) -> str | None:
        settings = self._settings
        if self._purse == "grader":
            return "grader_tokens" if tokens > settings.grader_tokens else None
        if settings.dollars is not None and cost > settings.dollars:
            return "dollars"
        return "tokens" if tokens > settings.tokens else None

    def _explain(self, setting: str, spent: Spent, most: Usage) -> str:
        limit, (tokens, cost) = getattr(self._settings, setting), self._worst(most)
        state = (
            f"${spent.dollars:.4f} of ${limit:g} is used; the next call may cost ${cost:.4f}"
            if setting == "dollars"
            else f"{spent.tokens:,} of {limit:,} tokens are used; the next call may take {tokens:,}"
        )
        return f"The budget is spent: {state}. Raise budget.{setting}."
