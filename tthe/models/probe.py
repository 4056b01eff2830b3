"""Trying an endpoint as a role will use it, in as few requests as show that it works."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from pydantic import BaseModel

from tthe.models.roles import AGENTS
from tthe.models.types import Reply, Request, Role

TRIVIAL = "Reply with the word OK."
PROBE = "This is a test of the connection."
CALL_THE_TOOL = "Call the tool `ping`, and then reply OK."
PING = {
    "name": "ping",
    "description": "Tests the connection.",
    "input_schema": {"type": "object", "properties": {}},
}
TEMPERATURE = 0.5


class Findings(BaseModel):
    reported: str = ""
    """The model's name as the server gives it."""
    takes_temperature: bool = True
    calls_tools: bool | None = None
    """None if it was not asked to."""


def uses_tools(roles: Sequence[Role], solver_tools: bool) -> bool:
    return any(role in AGENTS or (role == "solver" and solver_tools) for role in roles)


def probe(ask: Callable[[Request], Reply], tools: bool, temperature: bool) -> Findings:
    """`ask` raises if the endpoint refuses. A tool call is answered, as it takes a second turn
    to show that the endpoint accepts its own turn back.
    """
    request = Request.of(f"{PROBE} {CALL_THE_TOOL if tools else TRIVIAL}", "Be brief.")
    request = replace(request, tools=[PING] * tools)
    reply = ask(replace(request, temperature=TEMPERATURE if temperature else None))
    if tools and reply.tool_calls:
        results = [
            {"type": "tool_result", "tool_use_id": call["id"], "content": "It works."}
            for call in reply.tool_calls
        ]
        turns = [
            {"role": "assistant", "content": reply.content},
            {"role": "user", "content": results},
        ]
        ask(replace(request, messages=[*request.messages, *turns]))
    return Findings(
        reported=reply.usage.model,
        takes_temperature="temperature" not in reply.dropped,
        calls_tools=bool(reply.tool_calls) if tools else None,
    )
