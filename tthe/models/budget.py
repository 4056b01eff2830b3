"""An account's budget and concurrency limits, which hold over all the processes that share it.

The ledger keeps what was paid, and a hold for the most that each request in flight can cost.
"""

import secrets
from collections import Counter
from dataclasses import dataclass
from typing import Literal

from tthe.errors import BadInput, BudgetSpent
from tthe.experiment import Experiment
from tthe.models.endpoint import Endpoint
from tthe.models.prices import Prices
from tthe.models.roles import endpoints_of
from tthe.models.types import Usage
from tthe.store.locks import Coordination
from tthe.util.values import Json, digest

Purse = Literal["run", "grader"]


@dataclass(frozen=True)
class Spent:
    """What an account has paid for, over all its runs."""

    usage: dict[str, Usage]
    """By role."""
    calls: dict[str, int]
    dollars: float | None
    """None if a role has no price."""

    @property
    def tokens(self) -> int:
        return sum(usage.tokens for usage in self.usage.values())


class Budget:
    def __init__(self, experiment: Experiment, coordination: Coordination, purse: Purse) -> None:
        self._settings = settings = experiment.budget
        self._prices = Prices(experiment)
        self._counts_dollars = settings.dollars is not None and purse == "run"
        for role, endpoint in endpoints_of(experiment.model).items():
            if self._counts_dollars and role != "grader" and self._prices.of(role) is None:
                raise BadInput(
                    f"budget.dollars needs a price for {endpoint.name}, and none is published. Set"
                    f" {endpoint.table}.prices or budget.prices: input and output, per million"
                    " tokens."
                )
        self._account = settings.account or experiment.name
        if experiment.model.provider == "replay":
            self._account += "/replay"  # Recorded replies take nothing from a live run's budget.
        self._coordination, self._purse = coordination, purse

    def spent(self) -> Spent:
        with self._coordination.ledger(self._account) as ledger:
            return self._spent(ledger, priced=True)

    def hold(self, most: Usage, endpoint: Endpoint) -> str | None:
        """Set `most` aside. None if requests in flight must land first."""
        lane, worst = digest(endpoint.address, endpoint.limited_by)[:8], self._worst(most)
        with self._coordination.ledger(self._account) as ledger:
            holds = ledger["holds"] = self._living(ledger.get("holds", {}))
            if sum(hold.get("lane") == lane for hold in holds.values()) >= endpoint.concurrency:
                return None
            spent = self._spent(ledger, self._counts_dollars)
            tokens, cost = worst[0] + spent.tokens, worst[1] + (spent.dollars or 0)
            if setting := self._exceeded(tokens, cost):
                raise BudgetSpent(self._explain(setting, spent, most))
            held = [hold for hold in holds.values() if hold["purse"] == self._purse]
            tokens += sum(hold["worst"][0] for hold in held)
            cost += sum(hold["worst"][1] for hold in held)
            if self._exceeded(tokens, cost):
                return None
            name, holder = secrets.token_hex(8), self._coordination.holder
            holds[name] = {"holder": holder, "purse": self._purse, "lane": lane, "worst": worst}
            return name

    def settle(self, hold: str, paid: Usage | None) -> None:
        surcharge = self._prices.surcharge(paid) if paid else 0
        with self._coordination.ledger(self._account) as ledger:
            ledger.get("holds", {}).pop(hold, None)
            if paid is not None:
                roles = ledger.setdefault(self._purse, {})
                totals = roles[paid.role] = Counter(roles.get(paid.role, {}))
                totals.update({**paid.counts(), "calls": 1, "surcharge": surcharge})

    def _living(self, holds: dict[str, Json]) -> dict[str, Json]:
        holders = {hold["holder"] for hold in holds.values()}
        alive = set(filter(self._coordination.is_alive, holders))
        return {name: hold for name, hold in holds.items() if hold["holder"] in alive}

    def _spent(self, ledger: dict[str, Json], priced: bool) -> Spent:
        roles = dict(sorted(ledger.get(self._purse, {}).items()))
        usage = {role: Usage(key="", role=role, **totals) for role, totals in roles.items()}
        calls = {role: totals["calls"] for role, totals in roles.items()}
        cost = self._prices.dollars(usage.values()) if priced else None
        if cost is not None:
            cost += sum(totals.get("surcharge", 0) for totals in roles.values())
        return Spent(usage, calls, cost)

    def _worst(self, most: Usage) -> tuple[int, float]:
        """In tokens and dollars. The input may be billed as a write to the prompt cache."""
        if not self._counts_dollars:
            return most.tokens, 0
        written = most.model_copy(
            update={"input_tokens": 0, "cache_write_tokens": most.input_tokens}
        )
        return most.tokens, max(self._prices.dollars([way]) or 0 for way in (most, written))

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
