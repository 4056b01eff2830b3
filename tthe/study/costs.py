"""What a matched control and evolution are equal in."""

from collections.abc import Iterable
from dataclasses import dataclass

from tthe.experiment import Experiment
from tthe.models.prices import Prices
from tthe.models.roles import EVOLVING, endpoints_of
from tthe.models.types import Usage


@dataclass(frozen=True)
class Meter:
    prices: Prices | None = None
    """None counts tokens."""

    @classmethod
    def of(cls, experiment: Experiment) -> "Meter":
        """Dollars, where roles have different models: a teacher's token buys many of a solver's.

        Tokens, where a price is unknown or the solver is free, and no sum would limit its draws.
        """
        endpoints = endpoints_of(experiment.model)
        if len({(it.address, it.name) for role, it in endpoints.items() if role in EVOLVING}) > 1:
            prices = Prices(experiment)
            solver = prices.of("solver")
            if solver and (solver.input or solver.output) and all(map(prices.of, EVOLVING)):
                return cls(prices)
        return cls()

    def cost(self, usages: Iterable[Usage]) -> float:
        """Each reply counts once."""
        distinct = {usage.key: usage for usage in usages}.values()
        if self.prices:
            return self.prices.dollars(distinct) or 0
        return sum(usage.tokens for usage in distinct)
