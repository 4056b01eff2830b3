"""What usage costs: at the user's prices, or else at those that genai-prices ships.

A role's price is its own `prices`, else `budget.prices` at the solver's address, else the published
one, else `budget.prices`.
"""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from typing import Any

from tthe.experiment import Experiment
from tthe.experiment.models import PriceSettings
from tthe.models.endpoint import Endpoint
from tthe.models.roles import endpoints_of
from tthe.models.types import Usage

CACHE_WRITE_PREMIUM = 1.25
LONG_PROMPT = 30_000
"""No published price rises for a shorter prompt."""

CLOUDS = {"azure": "azure", "bedrock": "aws", "vertex": "google"}


class Prices:
    def __init__(self, experiment: Experiment) -> None:
        self._endpoints: dict[str, Endpoint] = {
            str(role): endpoint for role, endpoint in endpoints_of(experiment.model).items()
        }
        self._shared = experiment.budget.prices

    def of(self, role: str, prompt_tokens: int = 0) -> PriceSettings | None:
        solver = self._endpoints["solver"]
        endpoint = self._endpoints.get(role, solver)
        if given := endpoint.prices or (endpoint.address == solver.address and self._shared):
            return given
        published = _published(endpoint.provider, endpoint.url, endpoint.name)
        return _at_length(published, prompt_tokens) if published else self._shared

    def dollars(self, usages: Iterable[Usage]) -> float | None:
        """None if a role that was used has no price. A total, which has no key, is taken to be
        of short prompts.
        """
        total = 0.0
        for usage in usages:
            prices = self.of(usage.role, usage.prompt_tokens if usage.key else 0)
            if prices is None and usage.tokens:
                return None
            total += _dollars([usage], prices) if prices else 0
        return total if total or self.of("solver") else None

    def surcharge(self, usage: Usage) -> float:
        """What one call costs more than its share of a total, for the length of its prompt."""
        if usage.prompt_tokens < LONG_PROMPT:
            return 0
        as_total = usage.model_copy(update={"key": ""})
        return (self.dollars([usage]) or 0) - (self.dollars([as_total]) or 0)


def _dollars(usages: Iterable[Usage], prices: PriceSettings) -> float:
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


@cache
def _published(provider: str, url: str, name: str) -> Any:
    """By the address's owner, or else by the model's maker, as for a proxy."""
    from genai_prices import Usage, calc_price  # 0.3 s

    seller: dict[str, Any] = (
        {"provider_id": CLOUDS[provider]} if provider in CLOUDS else {"provider_api_url": url}
    )
    for where in (seller, {}):
        with suppress(LookupError):
            return calc_price(Usage(), name, **where).model_price
    return None


def _at_length(published: Any, prompt_tokens: int) -> PriceSettings:
    def rate(kind: str) -> float | None:
        price: Any = getattr(published, f"{kind}_mtok", None)
        if hasattr(price, "tiers"):
            price = [price.base, *(t.price for t in price.tiers if prompt_tokens > t.start)][-1]
        return None if price is None else float(price)

    usual = rate("input") or 0
    return PriceSettings(
        input=usual,
        output=rate("output") or 0,
        cache_read=rate("cache_read"),
        cache_write=rate("cache_write") or usual,
    )
