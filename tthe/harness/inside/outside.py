"""All that an agent sends outwards goes to the broker, or is noted as an attempt on the outside.

This is no wall, since the sandbox has no sockets anyway. It lets the SDKs work without them.
"""

from __future__ import annotations

import asyncio
import builtins
import contextlib
import errno
import importlib
import json
import re
import socket
import ssl
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import PurePath
from typing import Any

from tthe.harness.inside.mcp_process import McpProcess

MODEL_PATHS = {"/messages": "messages", "/chat/completions": "chat", "/responses": "responses"}
NO_NETWORK = "the sandbox has no network"


class Outside:
    """One for the process. The warm parent installs it, and each guest connects it."""

    def __init__(self) -> None:
        self.connect(None, {}, "")

    def connect(self, line: Any, servers: dict[str, Any], folder: str) -> None:
        self._line, self._servers, self._folder = line, servers, folder
        # One thread, so that async calls return in the order in which they were made.
        self._waiter = ThreadPoolExecutor(1)
        self.attempts: list[str] = []

    def close(self) -> None:
        self._waiter.shutdown()

    def install(self) -> None:
        for name in ("httpx2", "httpx"):
            with contextlib.suppress(ImportError):
                self._replace_transports(importlib.import_module(name))
        with contextlib.suppress(ImportError):
            vars(importlib.import_module("anyio"))["open_process"] = self._open_process
        vars(socket).update(getaddrinfo=self._look_up, gethostbyname=self._look_up)
        # The host's certificates are out of reach, and nothing needs them.
        for loader in ("load_verify_locations", "set_default_verify_paths"):
            setattr(ssl.SSLContext, loader, lambda *_, **__: None)
        _keep_order_of_async_calls()
        vars(builtins).update(__on_host__=self._on_host, __on_host_async__=self._on_host_async)

    def ask(self, call: dict[str, Any]) -> Any:
        return self._value(self._line.call([call]))

    async def ask_async(self, call: dict[str, Any]) -> Any:
        waiting = self._waiter.submit(self._line.answer, self._line.send([call]))
        return self._value(await asyncio.wrap_future(waiting))

    def _value(self, results: list[Any]) -> Any:
        (result,) = results
        if "outside" in result:
            self.attempts.append(result["outside"])
        if "value" not in result:
            raise RuntimeError(result.get("limit") or result["error"])
        return result["value"]

    def _refuse(self, attempt: str, advice: str) -> str:
        """What a library sends from a background thread, such as telemetry, spoils no answer."""
        thread = threading.current_thread()
        files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe()))
        is_work = not thread.daemon or thread.name.startswith("AnyIO")
        if is_work or any(file.startswith(self._folder) for file in files):
            self.attempts.append(f"The agent tried to {attempt}. {advice}")
        return f"Cannot {attempt}: {NO_NETWORK}"

    def _refuse_address(self, address: str) -> str:
        advice = "Name the function that does so under [tools.NAME], as `functions`."
        return self._refuse(f"reach {address}", f"{advice} It then runs on the host.")

    def _look_up(self, host: Any, *_: Any, **__: Any) -> Any:
        name = host.decode() if isinstance(host, bytes) else host
        raise PermissionError(errno.EPERM, self._refuse_address(name))

    # HTTP

    def _replace_transports(self, httpx: Any) -> None:
        def handle(_: Any, request: Any) -> Any:
            call = self._call_for(httpx, request, request.read())
            return _response(httpx, call, call and self.ask(call))

        async def handle_async(_: Any, request: Any) -> Any:
            call = self._call_for(httpx, request, await request.aread())
            return _response(httpx, call, call and await self.ask_async(call))

        def without_pool(transport: Any, *_: Any, **__: Any) -> None:
            transport._pool = _NoPool()

        httpx.HTTPTransport.handle_request = handle
        httpx.AsyncHTTPTransport.handle_async_request = handle_async
        httpx.HTTPTransport.__init__ = httpx.AsyncHTTPTransport.__init__ = without_pool

    def _call_for(self, httpx: Any, request: Any, content: bytes) -> dict[str, Any] | None:
        """None is for an MCP client's other requests: the host has no session and sends no news."""
        body, url = _object(content), request.url
        address = _bare(str(url))
        for name, server in self._servers.items():
            if server["url"] and _bare(server["url"]) == address:
                return {"op": "mcp", "server": name, "message": body} if body else None
        for ending, api in MODEL_PATHS.items():
            if url.path.endswith(ending) and "model" in body:
                return {"op": "api", "api": api, "body": body}
        if "jsonrpc" in body:
            advice = f'Name that MCP server under [tools.NAME], with url = "{address}".'
            raise httpx.ConnectError(self._refuse(f"reach {address}", advice), request=request)
        raise httpx.ConnectError(self._refuse_address(url.host + url.path), request=request)

    # MCP on stdio

    async def _open_process(self, command: Any, **_: Any) -> McpProcess:
        """The declared server whose command has most in common with this one."""
        words = command.split() if isinstance(command, str) else list(map(str, command))
        shared = {
            name: len(_telling(words) & _telling(server["command"]))
            for name, server in self._servers.items()
        }
        if any(shared.values()):
            return McpProcess(self.ask_async, max(shared, key=shared.__getitem__))
        program = re.sub(r"^python[\d.]*$", "python", PurePath(words[0]).name)
        shown = json.dumps([program, *(word.replace(self._folder, "") for word in words[1:])])
        advice = f"Name that MCP server under [tools.NAME], with command = {shown}."
        raise PermissionError(errno.EPERM, self._refuse("start a program", advice))

    # Functions whose bodies run on the host

    def _on_host(self, server: str, name: str, arguments: Any, returns: Any) -> Any:
        return _returned(self.ask(_function_call(server, name, arguments)), returns)

    async def _on_host_async(self, server: str, name: str, arguments: Any, returns: Any) -> Any:
        return _returned(await self.ask_async(_function_call(server, name, arguments)), returns)


def _keep_order_of_async_calls() -> None:
    """An SDK's first calls each ask a thread for the platform, and would leave in any order."""
    to_thread = asyncio.to_thread

    async def unless_platform(function: Any, /, *positional: Any, **named: Any) -> Any:
        if getattr(function, "__name__", "") == "get_platform":
            return function(*positional, **named)
        return await to_thread(function, *positional, **named)

    vars(asyncio)["to_thread"] = unless_platform


def _object(content: bytes) -> Any:
    try:
        body = json.loads(content)
    except ValueError:
        return {}
    return body if isinstance(body, dict) else {}


def _bare(url: str) -> str:
    return url.partition("?")[0].rstrip("/")


def _telling(command: list[str]) -> set[str]:
    """The words that tell one server from another, as `server.py` does and `python` does not."""
    words = {PurePath(word).name for word in command if not word.startswith("-")}
    launcher = r"python[\d.]*|uvx?|run|npx|node|docker|"
    return {word for word in words if not re.fullmatch(launcher, word)}


def _response(httpx: Any, call: Any, value: Any) -> Any:
    if call is None:
        return httpx.Response(405)
    if call["op"] == "mcp":
        return httpx.Response(200, json=value) if value else httpx.Response(202)
    headers = {"content-type": value["type"]}
    return httpx.Response(value["status"], headers=headers, content=value["text"].encode())


def _function_call(server: str, name: str, arguments: Any) -> dict[str, Any]:
    from pydantic_core import to_jsonable_python

    given = {"name": name, "arguments": to_jsonable_python(arguments)}
    message = {"id": 0, "method": "tools/call", "params": given}
    return {"op": "mcp", "server": server, "message": message}


def _returned(message: Any, returns: Any) -> Any:
    """The host's JSON as the type that the function declares, or its error raised again."""
    from pydantic import TypeAdapter

    result = message["result"]
    if result.get("isError"):
        text = result["content"][0]["text"]
        name, _, reason = text.partition(": ")
        kind = getattr(builtins, name, None)
        is_builtin = isinstance(kind, type) and issubclass(kind, Exception)
        raise kind(reason) if kind and is_builtin else RuntimeError(text)
    value = result["structuredContent"]["result"]
    with contextlib.suppress(Exception):
        return TypeAdapter(returns()).validate_python(value)
    return value


class _NoPool(contextlib.nullcontext[None]):
    def close(self) -> None:
        pass

    async def aclose(self) -> None:
        pass
