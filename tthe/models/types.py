"""Requests and replies. Messages have the Messages API's shape, whichever provider serves them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from pydantic import BaseModel, ConfigDict

from tthe.util.values import Json

Role = Literal["solver", "signal", "proposer", "judge", "grader"]

Stop = Literal["end", "tool_use", "max_tokens", "refusal", "context_overflow", "rejected", "empty"]
"""`rejected`: the endpoint would not take this one request. `empty`: the model stayed silent,
though it answers other requests. After any but the first two, `Reply.detail` says more.
"""


@dataclass(frozen=True)
class Request:
    messages: Sequence[Json]
    """`{"role", "content"}`; content is text, or `text`, `image`, `tool_use` and `tool_result`
    blocks. An image's `source` is `{"type": "base64", "media_type", "data"}`.
    """
    system: str = ""
    tools: Sequence[Json] = ()
    """`{"name", "description", "input_schema"}`."""
    max_tokens: int | None = None
    """None takes the experiment's setting for the role."""
    temperature: float | None = None
    top_p: float | None = None
    stop: Sequence[str] = ()
    """Text that ends the reply."""
    tool_choice: Json = None
    """`{"type": "auto" | "any" | "none"}`, or `{"type": "tool", "name"}`."""
    schema: Json = None
    """A JSON Schema for the reply's text."""

    def spelled(self) -> dict[str, Json]:
        """What keys are made of. An optional field counts only if set, so adding one keeps them."""
        optional = ("top_p", "stop", "tool_choice", "schema")
        return {k: v for k, v in vars(self).items() if k not in optional or v not in (None, (), [])}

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
    model: str = ""
    """The model's name as the server reported it, which may differ from the one asked for."""

    @property
    def prompt_tokens(self) -> int:
        return self.input_tokens + self.cache_read_tokens + self.cache_write_tokens

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.output_tokens

    def counts(self) -> dict[str, int]:
        return self.model_dump(exclude={"key", "role", "model"}, exclude_defaults=True)


class Reply(BaseModel):
    model_config = ConfigDict(frozen=True)

    content: list[Json]
    """Blocks to send back as the assistant's message. Tool-call ids are the same in every run."""
    stop: Stop
    usage: Usage
    detail: str = ""
    """For a person: why the reply ended as it did, in the server's words where it gave any."""
    dropped: list[str] = []
    """The request's fields, such as `temperature`, that the endpoint would not take."""
    lasting: bool = True
    """False if a repaired server might answer otherwise. Such a reply is never stored."""
    native: Json = None
    """What it takes to send this turn back as it came. The gateway keeps it to itself."""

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
