"""What an agent's MCP client gets when it starts a server: a line to the one on the host."""

from __future__ import annotations

import asyncio
import json
import sys
from collections.abc import Callable, Coroutine
from typing import Any


class McpProcess:
    """Stands for an MCP server's process, and for both of its pipes."""

    pid = 0

    def __init__(self, ask: Callable[[Any], Coroutine[Any, Any, Any]], name: str) -> None:
        self._ask, self._name = ask, name
        self._replies: asyncio.Queue[asyncio.Future[Any] | None] = asyncio.Queue()
        self.stdin = self.stdout = self
        self.returncode: int | None = None

    async def send(self, data: bytes) -> None:
        for message in map(json.loads, data.splitlines()):
            if "id" in message and "method" in message:
                call = {"op": "mcp", "server": self._name, "message": message}
                self._replies.put_nowait(asyncio.ensure_future(self._ask(call)))

    async def receive(self, _: int = 0) -> bytes:
        reply = None if self.returncode == 0 else await self._replies.get()
        if reply is None:
            raise sys.modules["anyio"].EndOfStream
        return json.dumps(await reply).encode() + b"\n"

    async def aclose(self) -> None:
        self.returncode = 0
        self._replies.put_nowait(None)

    async def wait(self) -> int:
        return 0

    async def __aenter__(self) -> McpProcess:
        return self

    async def __aexit__(self, *_: Any) -> None:
        await self.aclose()
