"""Uses each imported SDK once in the warm parent.

They import their resources and build their validators on first use, which would otherwise be
most of the work of every solve.
"""

from __future__ import annotations

import asyncio
import contextlib
import importlib
import inspect
import sys
from collections.abc import Callable, Iterator
from typing import Any

_MESSAGES = [{"role": "user", "content": [{"type": "text", "text": "?"}]}]
_TOOL = {"name": "tool", "description": "?"}
_IMPORTED_LATE = {
    "langchain": ("langchain_anthropic", "langchain_openai"),
    "pydantic_ai": ("pydantic_ai.models.anthropic", "pydantic_ai.models.openai"),
    "mcp": ("jsonschema",),
    "anyio": ("anyio._backends._asyncio",),
}


class _Canned:
    """A line to a broker that has one response to each kind of request."""

    def __init__(self, responses: dict[str, Any]) -> None:
        self._responses = responses

    def call(self, calls: list[Any]) -> Any:
        return [{"value": self._responses[c["api"]][bool(c["body"].get("stream"))]} for c in calls]

    def send(self, calls: list[Any]) -> Any:
        return calls

    answer = call


def _requests(prefix: str) -> Iterator[tuple[Callable[..., Any], dict[str, Any]]]:
    if anthropic := sys.modules.get("anthropic"):
        client = getattr(anthropic, f"{prefix}Anthropic")()
        tools: Any = [_TOOL | {"input_schema": {"type": "object"}}]
        request = {"messages": _MESSAGES, "max_tokens": 1, "tools": tools, "system": "?"}
        yield client.messages.create, request
        yield client.beta.messages.create, request
    if openai := sys.modules.get("openai"):
        client = getattr(openai, f"{prefix}OpenAI")()
        tools = [{"type": "function", "function": _TOOL}]
        yield client.chat.completions.create, {"messages": _MESSAGES, "tools": tools}
        yield client.responses.create, {"input": _MESSAGES, "tools": [_TOOL | {"type": "function"}]}


async def _perform() -> None:
    for prefix in ("", "Async"):
        for create, request in _requests(prefix):
            for more in ({}, {"stream": True}):
                result = create(model="model", **request, **more)
                result = await result if inspect.isawaitable(result) else result
                if not more:
                    result.model_dump()
                elif prefix:
                    _ = [event async for event in result]
                else:
                    list(result)


async def _perform_with_pydantic_ai() -> None:
    if framework := sys.modules.get("pydantic_ai"):
        for sdk in {"anthropic", "openai"} & sys.modules.keys():
            with contextlib.suppress(Exception):  # It has no tool for the canned reply.
                await framework.Agent(f"{sdk}:model").run("?")


def rehearse(outside: Any, responses: dict[str, Any]) -> None:
    for library, modules in _IMPORTED_LATE.items():
        for name in modules if library in sys.modules else ():
            with contextlib.suppress(Exception):
                importlib.import_module(name)
    outside.connect(_Canned(responses), {}, "")
    for perform in (_perform, _perform_with_pydantic_ai):
        with contextlib.suppress(Exception):  # Another version of an SDK is only slower.
            asyncio.run(perform())
    outside.close()
