"""What every provider does: one attempt at one request."""

import json
from dataclasses import dataclass
from typing import NoReturn, Protocol

from tthe.models.endpoint import Endpoint
from tthe.models.types import Call, Reply, Usage
from tthe.util.values import Json

BYTES_PER_TOKEN = 3
"""Few, so that estimates err on the high side."""

MISSHAPEN = (AttributeError, LookupError, TypeError, ValueError)
"""What JSON of the wrong shape raises when it is read."""


@dataclass(frozen=True)
class Order:
    """A call, with what the experiment's settings add to it."""

    call: Call
    key: str
    endpoint: Endpoint
    messages: list[Json] | None = None
    """The request's, with the assistant's turns as they came."""

    @property
    def max_tokens(self) -> int:
        asked = self.call.request.max_tokens
        return self.endpoint.max_tokens if asked is None else asked

    def usage(self, **counts: Json) -> Usage:
        return Usage(key=self.key, role=self.call.role, **counts)

    def estimate(self, output_tokens: int) -> Usage:
        request = self.call.request
        prompt = estimate_tokens([request.system, request.tools, request.messages])
        return self.usage(input_tokens=prompt, output_tokens=output_tokens)


class Provider(Protocol):
    def send(self, order: Order) -> Reply:
        """Raises a `Fault`, or a `TtheError` if trying again cannot help."""


def estimate_tokens(value: Json) -> int:
    text = json.dumps(value, ensure_ascii=False)
    return len(text.encode(errors="replace")) // BYTES_PER_TOKEN


def tool_use(name: str, arguments: str) -> Json:
    """A tool call, yet without its id. Arguments that are no JSON object are kept as text."""
    try:
        parsed = json.loads(arguments.strip() or "{}", parse_constant=_not_json)
    except (ValueError, RecursionError):
        parsed = None
    given = parsed if isinstance(parsed, dict) else {"malformed_arguments": arguments}
    return {"type": "tool_use", "name": name, "input": given}


def _not_json(constant: str) -> NoReturn:
    raise ValueError(constant)


def blocks_of(content: Json) -> list[Json]:
    """A message's content as fresh blocks, without the empty text that endpoints refuse."""
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return [{**block} for block in blocks if block["type"] != "text" or block["text"]]
