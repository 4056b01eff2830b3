"""The host's client of one MCP server, for callers that are threads."""

import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, ExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import IO, Any, Self

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, MCPError, StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import CONNECTION_CLOSED

from tthe.errors import BadInput, Outage
from tthe.experiment.harness import ToolSettings
from tthe.harness.function_server import UNREACHABLE
from tthe.util.clock import off_the_clock
from tthe.util.values import Json, head_and_tail

METHODS = {
    "tools/call": "call_tool",
    "resources/list": "list_resources",
    "resources/templates/list": "list_resource_templates",
    "resources/read": "read_resource",
    "prompts/list": "list_prompts",
    "prompts/get": "get_prompt",
}

Transport = Callable[[IO[str]], AbstractAsyncContextManager[Any]]


class Connection:
    def __init__(self, name: str, settings: ToolSettings, transport: Transport) -> None:
        self._name, self._seconds = name, settings.seconds
        self.lost = False
        self._stack = ExitStack()
        self._log = self._stack.enter_context(tempfile.TemporaryFile("w+", errors="replace"))  # noqa: SIM115
        try:
            with off_the_clock():
                self._portal = self._stack.enter_context(start_blocking_portal())
                client = Client(
                    transport(self._log), read_timeout_seconds=self._seconds, cache=None
                )
                self._client = self._stack.enter_context(
                    self._portal.wrap_async_context_manager(client)
                )
                self.tools = self._portal.call(self._list_tools)
        except Exception as error:
            reason = self._reason(error)
            self.close()
            raise BadInput(f"[tools.{name}] did not start: {reason}") from None
        known = _dumped(self._client.server_capabilities)
        capabilities: Json = {
            kind: {} for kind in ("tools", "resources", "prompts") if kind in known
        }
        self.greeting = {"capabilities": capabilities, "instructions": self._client.instructions}

    @classmethod
    def over_stdio(
        cls,
        name: str,
        settings: ToolSettings,
        command: list[str],
        variables: dict[str, str],
        folder: Path,
    ) -> Self:
        server = StdioServerParameters(
            command=command[0], args=command[1:], env=variables, cwd=folder
        )
        return cls(name, settings, lambda log: stdio_client(server, log))  # type: ignore[arg-type]

    @classmethod
    def over_http(cls, name: str, settings: ToolSettings, headers: dict[str, str]) -> Self:
        @asynccontextmanager
        async def transport(_: IO[str]) -> AsyncIterator[Any]:
            async with (
                httpx2.AsyncClient(
                    headers=headers, timeout=httpx2.Timeout(settings.seconds, read=None)
                ) as http,
                streamable_http_client(
                    str(settings.url), http_client=http, keep_open_on_network_error=True
                ) as streams,
            ):
                yield streams

        return cls(name, settings, transport)

    def close(self) -> None:
        with suppress(Exception):  # A server that is gone has nothing left to lose.
            self._stack.close()

    def request(self, method: str, params: dict[str, Json]) -> Json:
        """The server's refusal is an error result. A server that fails is an `Outage`."""
        try:
            with off_the_clock():
                return self._portal.call(self._request, method, params)
        except Exception as error:
            self.lost = True
            raise Outage(f"[tools.{self._name}] failed: {self._reason(error)}") from None

    async def _request(self, method: str, params: dict[str, Json]) -> Json:
        try:
            return _dumped(await getattr(self._client, METHODS[method])(**params))
        except Exception as error:
            if isinstance(error, MCPError) and error.code in (CONNECTION_CLOSED, UNREACHABLE):
                raise
            await self._list_tools()  # Only a server that still works can blame the call.
            return {"content": [{"type": "text", "text": str(error)}], "isError": True}

    async def _list_tools(self) -> list[Json]:
        if not self._client.server_capabilities.tools:
            return []
        pages = [await self._client.list_tools()]
        while cursor := pages[-1].next_cursor:
            pages.append(await self._client.list_tools(cursor=cursor))
        return [_dumped(tool) for page in pages for tool in page.tools]

    def _reason(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        self._log.seek(0)
        return (
            f"{str(error) or type(error).__name__}\n{head_and_tail(self._log.read(), 2000)}".strip()
        )


def _dumped(result: Any) -> Json:
    """Without the fields that only the newest version of the protocol has."""
    dumped = result.model_dump(mode="json", by_alias=True, exclude_none=True)
    return {
        k: v for k, v in dumped.items() if k not in ("_meta", "resultType", "ttlMs", "cacheScope")
    }
