"""Requests and replies. Messages have the Messages API's shape, whichever provider serves them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from pydantic import BaseModel, ConfigDict

from tthe.util.values import Json

Role = Literal["solver", "signal", "proposer", "judge", "grader"]

Stop = Literal["end", "tool_use", "max_tokens", "refusal", "context_overflow", "rejected"]
"""`rejected`: the endpoint refused this one request as malformed; `Reply.detail` says why."""


@dataclass(frozen=True)
class Request:
    messages: Sequence[Json]
    """`{"role", "content"}`; content is text, or `text`, `tool_use` and `tool_result` blocks."""
    system: str = ""
    tools: Sequence[Json] = ()
    """`{"name", "description", "input_schema"}`."""
    max_tokens: int | None = None
    """None takes the experiment's setting for the role."""
    temperature: float | None = None

    @classmethod
    def of(cls, prompt: str, system: str = "") -> "Request":
        return cls([{"role": "user", "content": prompt}], system)


@dataclass(frozen=True)
class Call:
    """A request, and the rest of what decides which reply it gets."""

    role: Role
    request: Request
    draw: int = 0
    repeat: int = 0
    """How many identical requests came before this one in the same solve."""
    scope: str = ""
    """Part of the cache key: keeps apart the turns of agents that are asked the same thing."""
    place: str = ""
    """Where in the run our own prompt stands. A recording is keyed by it, not by the wording."""


class Usage(BaseModel):
    """What one cache key cost when it was paid for. The four counts do not overlap."""

    model_config = ConfigDict(frozen=True)

    key: str
    role: str
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0

    @property
    def tokens(self) -> int:
        cached = self.cache_read_tokens + self.cache_write_tokens
        return self.input_tokens + self.output_tokens + cached


class Reply(BaseModel):
    model_config = ConfigDict(frozen=True)

    content: list[Json]
    """Blocks to send back as the assistant's message. Tool-call ids are the same in every run."""
    stop: Stop
    usage: Usage
    detail: str = ""

    @property
    def text(self) -> str:
        return "".join(block["text"] for block in self.content if block["type"] == "text")

    @property
    def tool_calls(self) -> list[Json]:
        """The `tool_use` blocks: `{"id", "name", "input"}`."""
        return [block for block in self.content if block["type"] == "tool_use"]


class Model(Protocol):
    def ask(self, call: Call) -> Reply:
        """Thread-safe. Raises `Outage`, `BudgetSpent` or `BadInput`, none of which is cached."""
