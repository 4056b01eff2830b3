"""What every provider does: one attempt at one request."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from tthe.models.endpoint import Endpoint
from tthe.models.types import Call, Reply, Usage
from tthe.util.values import Json

BYTES_PER_TOKEN = 3
"""Few, so that estimates err on the high side."""
IMAGE_DATA = re.compile(r'"data": "[A-Za-z0-9+/=]{1000,}"')
IMAGE_TOKENS = 2000

MISSHAPEN = (AttributeError, LookupError, TypeError, ValueError)
"""What JSON of the wrong shape raises when it is read."""


@dataclass(frozen=True)
class Order:
    """A call, with what the experiment's settings add to it."""

    call: Call
    key: str
    endpoint: Endpoint
    conversation: Sequence[Json] = ()
    """The request's messages, with the assistant's turns as they came."""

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
    text, images = IMAGE_DATA.subn("", json.dumps(value, ensure_ascii=False))
    return len(text.encode(errors="replace")) // BYTES_PER_TOKEN + images * IMAGE_TOKENS


def blocks_of(content: Json) -> list[Json]:
    """A message's content as fresh blocks, without the empty text that endpoints refuse."""
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    return [{**block} for block in blocks if block["type"] != "text" or block["text"]]
