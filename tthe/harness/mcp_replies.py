"""Answers an agent's own MCP client in its server's place, with only what a solve is offered."""

from collections.abc import Callable

from tthe.harness.messages import McpMessage, McpParameters
from tthe.harness.servers import Offer, plain
from tthe.util.values import Json

LISTS = ("resources/list", "resources/templates/list", "prompts/list")
COUNTED = ("tools/call", "prompts/get", "resources/read")
"""The methods that count as tool calls."""
NO_METHOD, REFUSED = -32601, -32602

Note = Callable[[str, Json, Json], None]


def answer(offer: Offer, message: McpMessage, note: Note) -> Json:
    """`note` puts a call in the trace."""
    if message.id is None:
        return {"value": None}
    params = message.params or McpParameters.model_validate({})
    reply = {"jsonrpc": "2.0", "id": message.id}
    if message.method == "tools/call" and all(t["name"] != params.name for t in offer.listed):
        text = f"[tools.{offer.name}] offers no tool `{params.name}`."
        result = {"content": [{"type": "text", "text": text}], "isError": True}
        note(params.name, params.arguments or {}, plain(result))
    else:
        result = _result(offer, message.method, params, note)
    if result is None:
        return {"value": reply | {"error": {"code": NO_METHOD, "message": "Method not found"}}}
    if result.get("isError") and message.method != "tools/call":
        return {"value": reply | {"error": {"code": REFUSED, "message": plain(result)["error"]}}}
    return {"value": reply | {"result": result}}


def _result(offer: Offer, method: str, params: McpParameters, note: Note) -> Json:
    if method == "initialize":
        about = {"name": offer.name, "version": "1"}
        return offer.greeting | {"protocolVersion": params.version, "serverInfo": about}
    if method in LISTS:
        return offer.request(method, {})
    if method not in COUNTED:
        return {"tools/list": {"tools": offer.listed}, "ping": {}, "logging/setLevel": {}}.get(
            method
        )
    named = {"name": params.name, "arguments": params.arguments or {}}
    given = {"uri": params.uri} if method == "resources/read" else named
    result = offer.request(method, given)
    name, arguments = (
        (params.name, given["arguments"]) if method == "tools/call" else (method, given)
    )
    note(name, arguments, plain(result))
    return result
