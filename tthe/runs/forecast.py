"""An estimate beside what is left of the budget."""

from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import BaseModel

from tthe.models.prices import Prices
from tthe.models.types import Usage
from tthe.runs.session import Session
from tthe.util.formatting import money


@dataclass(frozen=True)
class Forecast:
    tokens: int
    dollars: float | None
    """None where a model has no known price."""
    known_dollars: float
    """For the models that have one."""
    budget: int
    tokens_left: int
    dollars_left: float | None
    """None without `budget.dollars`."""

    @property
    def shortfall(self) -> tuple[float, str] | None:
        """The share of the work that the budget pays for, and the setting that ends it early."""
        limits = {
            "budget.tokens": (self.tokens_left, self.tokens),
            "budget.dollars": (self.dollars_left, self.dollars),
        }
        shares = [
            (left / needed, setting)
            for setting, (left, needed) in limits.items()
            if left is not None and needed and left < needed
        ]
        return min(shares, default=None)

    def __str__(self) -> str:
        unpriced = ", and models with no known price" * (self.dollars is None)
        price = f" ({money(self.known_dollars)}{unpriced})" * bool(self.known_dollars)
        budget = f"{self.budget:,} tokens"
        if self.tokens_left < self.budget:
            budget = f"{self.tokens_left:,} of {budget} left"
        if self.dollars_left is not None:
            budget += f", and {money(self.dollars_left)}"
        text = f"Estimate: about {self.tokens:,} tokens{price} with a cold cache. Budget: {budget}."
        if self.shortfall:
            share, setting = self.shortfall
            text += (
                f" The budget will end the run early, after about {share:.0%} of the work."
                f" Nothing is lost then: raise {setting} and run it again."
            )
        return text


def usage_of(role: str, need: BaseModel) -> Usage:
    return Usage(key="", role=role, **need.model_dump(include=set(Usage.model_fields)))


def forecast(session: Session, needs: Mapping[str, BaseModel]) -> Forecast:
    """`needs` is the estimate by role."""
    budget, spent = session.experiment.budget, session.model.spent()
    usages = [usage_of(role, need) for role, need in needs.items()]
    prices = Prices(session.experiment)
    left = None if budget.dollars is None else max(0, budget.dollars - (spent.dollars or 0))
    return Forecast(
        tokens=sum(usage.tokens for usage in usages),
        dollars=prices.dollars(usages),
        known_dollars=sum(prices.dollars([usage]) or 0 for usage in usages),
        budget=budget.tokens,
        tokens_left=max(0, budget.tokens - spent.tokens),
        dollars_left=left,
    )
