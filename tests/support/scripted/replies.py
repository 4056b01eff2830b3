"""What a responder may return besides text or a list of blocks. `""` is an empty reply."""

import hashlib
import json
from dataclasses import dataclass


def tool_call(name, /, **input):
    return {"type": "tool_use", "name": name, "input": input}


def raw_tool_call(name, arguments):
    """A tool call whose arguments are streamed as given, valid JSON or not."""
    return {"type": "tool_use", "name": name, "input": {}, "raw": arguments}


def thinking(text):
    return {"type": "thinking", "thinking": text, "signature": "signed"}


@dataclass(frozen=True)
class Status:
    """An HTTP error."""

    code: int
    message: str = "scripted fault"
    retry_after: float | str | None = None
    kind: str = "api_error"
    fields: dict | None = None
    """What else the error holds."""


@dataclass(frozen=True)
class ErrorEvent:
    """A stream that begins well and then reports an error."""

    kind: str = "overloaded_error"
    message: str = "Overloaded"


@dataclass(frozen=True)
class Dropped:
    """A stream that ends halfway: by a cut connection, or `cleanly`, as a proxy may end it."""

    cleanly: bool = False


@dataclass(frozen=True)
class Ending:
    """A reply with a chosen stop reason, in the Messages API's words."""

    reason: str
    content: str | list = ""


def blocks_of(content):
    if isinstance(content, list):
        return content
    return [{"type": "text", "text": content}] if content else []


def finished(reply, seed=""):
    """The blocks and stop reason of a reply. Its tool calls' ids depend on `seed`."""
    content = reply.content if isinstance(reply, Ending) else reply
    stem = hashlib.sha256(seed.encode()).hexdigest()[:20]
    blocks = [
        {**block, "id": f"toolu_{stem}{index}"} if block["type"] == "tool_use" else block
        for index, block in enumerate(blocks_of(content))
    ]
    if isinstance(reply, Ending):
        return blocks, reply.reason
    return blocks, "tool_use" if any("input" in block for block in blocks) else "end_turn"


def arguments_of(block):
    return block.get("raw", json.dumps(block["input"]))


def halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]
