"""The models, and what may be spent on them."""

from typing import Any, Literal

from pydantic import Field

from tthe.experiment.section import NAME_PATTERN, Located, Section


class ModelSettings(Section):
    provider: Literal["anthropic", "openai", "replay"] = "anthropic"
    name: str = Field(min_length=1)
    proposer: str | None = None
    judge: str | None = None
    grader: str | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    recording: Located | None = None
    concurrency: int = Field(32, ge=1, le=1024)
    retry_seconds: float = Field(600, ge=0)
    max_tokens: int = Field(4096, ge=1)
    agent_max_tokens: int = Field(16_000, ge=1)
    extra_body: dict[str, Any] = {}


class PriceSettings(Section):
    """Dollars per million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cache_read: float | None = Field(None, ge=0)
    cache_write: float | None = Field(None, ge=0)


class BudgetSettings(Section):
    tokens: int = Field(50_000_000, ge=0)
    dollars: float | None = Field(None, ge=0)
    prices: PriceSettings | None = None
    grader_tokens: int = Field(5_000_000, ge=0)
    account: str | None = Field(None, pattern=NAME_PATTERN)
    """Experiments with one account share one budget and one concurrency limit."""
