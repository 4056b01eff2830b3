"""Four agents, each as its library's docs would have it, and a scripted solver for them all."""

import json
import re
from pathlib import Path

from tests.support.scripted.agents import tool_results
from tests.support.scripted.server import text_of, tool_call

FOLDER = Path(__file__).parent
TOOLS = {
    "tool_loop": {},
    "agents_sdk": {"orders": {"command": ["python", "server.py"], "read_only": True}},
    "typed": {},
    "graph": {},
}
"""Each agent's `[tools]`."""
ADVICE = "Say the status."


def solver(request):
    """It passes on what it looked up only if its prompt has the advice."""
    if not (results := tool_results(request)):
        number = int(re.search(r"order (\d+)", text_of(request))[1])
        return [tool_call("order_status", number=number)]
    status = re.search("shipped|packed", results[0])[0]
    text = f"It is {status}." if ADVICE in request["system"] else "I looked it up."
    if any(tool["name"] == "final_result" for tool in request["tools"]):
        return [tool_call("final_result", text=text)]
    return json.dumps({"text": text}) if request.get("output_config") else text
