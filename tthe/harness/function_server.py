"""Serves a user's Python functions as an MCP server on stdio: `python THIS module:function ...`.

It runs on the host, with the agent's interpreter and packages, so it imports nothing from tthe and
needs only pydantic.
"""

from __future__ import annotations

import ast
import asyncio
import importlib
import inspect
import json
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, validate_call
from pydantic_core import to_jsonable_python

UNREACHABLE = -31000
"""The error code for a function that could not reach its service, which is no fault of the call."""
CONNECTION_ERRORS = {"ConnectionError", "ConnectError", "ConnectTimeout", "gaierror"}


def load(reference: str) -> Callable[..., Any]:
    """Without its decorators, which make it a framework's tool and run in the agent."""
    module_name, _, name = reference.partition(":")
    module = importlib.import_module(module_name)
    file = inspect.getfile(module)
    for node in reversed(ast.parse(Path(file).read_bytes()).body):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name == name:
            node.decorator_list = []
            made: dict[str, Callable[..., Any]] = {}
            exec(compile(ast.Module([node], []), file, "exec"), vars(module), made)
            return made[name]
    sys.exit(f"{file} has no `def {name}` at its top level.")


def _is_unreachable(error: BaseException | None) -> bool:
    if error is None:
        return False
    names = {kind.__name__ for kind in type(error).__mro__}
    return bool(names & CONNECTION_ERRORS) or _is_unreachable(error.__context__)


class Server:
    def __init__(self, functions: list[Callable[..., Any]]) -> None:
        self._functions = {function.__name__: validate_call(function) for function in functions}
        self._tools = [
            {
                "name": function.__name__,
                "description": inspect.getdoc(function) or "",
                "inputSchema": TypeAdapter(function).json_schema(),  # type: ignore[arg-type]
            }
            for function in functions
        ]

    async def reply(self, method: str, params: Any) -> dict[str, Any]:
        if method == "initialize":
            about = {
                "serverInfo": {"name": "functions", "version": "1"},
                "capabilities": {"tools": {}},
            }
            return {"result": about | {"protocolVersion": params["protocolVersion"]}}
        if method == "tools/list":
            return {"result": {"tools": self._tools}}
        if method == "tools/call":
            return await self._call(self._functions[params["name"]], params.get("arguments") or {})
        return {"error": {"code": -32601, "message": "Method not found"}}

    async def _call(self, function: Callable[..., Any], arguments: Any) -> dict[str, Any]:
        try:
            value = await asyncio.to_thread(lambda: function(**arguments))
            value = await value if inspect.isawaitable(value) else value
            value = to_jsonable_python(value, fallback=str, inf_nan_mode="null")
        except Exception as error:
            text = f"{type(error).__name__}: {error}"
            if _is_unreachable(error):
                return {"error": {"code": UNREACHABLE, "message": text}}
            return {"result": {"content": [{"type": "text", "text": text}], "isError": True}}
        return {"result": {"content": [], "structuredContent": {"result": value}}}


async def serve(references: list[str]) -> None:
    # What the functions print must not pass for a reply.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    sys.path[:1] = [str(Path.cwd()), str(Path.cwd() / "src")]
    server = Server(await asyncio.to_thread(lambda: list(map(load, references))))

    async def answer(message: Any) -> None:
        reply = await server.reply(message["method"], message.get("params"))
        print(
            json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), file=replies, flush=True
        )

    running = set()
    # Its own thread, so that functions which hang cannot keep it from reading.
    with ThreadPoolExecutor(1) as reader:
        while line := await asyncio.wrap_future(reader.submit(sys.stdin.buffer.readline)):
            if "id" in (message := json.loads(line)):
                running.add(task := asyncio.create_task(answer(message)))
                task.add_done_callback(running.discard)


if __name__ == "__main__":
    asyncio.run(serve(sys.argv[1:]))
