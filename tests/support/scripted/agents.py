"""Scripted proposers and judges. Their scores say nothing about accuracy."""

import re

from tests.support.scripted.server import text_of, tool_call


def role_of(request):
    tools = {tool["name"] for tool in request["tools"]}
    for tool, role in (
        ("submit_harness", "proposer"),
        ("submit_ruling", "adjudicator"),
        ("submit_verdict", "agentic"),
    ):
        if tool in tools:
            return role
    return "comparer" if "MATCH or MISMATCH" in text_of(request) else "solver"


def opening(request):
    return "\n".join(block["text"] for block in request["messages"][0]["content"])


def parent_source(request):
    return re.search(r"````python\n(.*)\n````", opening(request), re.DOTALL)[1] + "\n"


def branch_and_round(request):
    found = re.search(r"You are branch (\d+) of \d+, in round (\d+)", opening(request))
    return int(found[1]), int(found[2])


def shown_answers(request):
    """The text under each of a ruling's "Answer N" headings."""
    dispute = opening(request).partition("\n# Where they differ")[0]
    return re.split(r"\n# Answer \d+\n", dispute)[1:]


def tool_results(request):
    blocks = request["messages"][-1]["content"]
    return [text_of({"messages": [b]}) for b in blocks if b["type"] == "tool_result"]


def submit(source, summary="Saw: a fault. Changed: one thing. Risks: none."):
    return [tool_call("submit_harness", source=source, summary=summary)]


def rule(request, is_right):
    beliefs = [0.9 if is_right(shown) else 0.1 for shown in shown_answers(request)]
    return [tool_call("submit_ruling", beliefs=beliefs, reason="One of them fits the data.")]


def last_candidate(request):
    tool = next(tool for tool in request["tools"] if tool["name"] == "submit_verdict")
    winner = tool["input_schema"]["properties"]["winner"]["enum"][-1]
    return [tool_call("submit_verdict", winner=winner, reason="It is the newest.")]


def responder(case, **roles):
    """A whole scripted model for one of `tests.support.cases`. `roles` replace its parts."""
    parts = {
        "solver": case.solver,
        "comparer": lambda request: "It fits.\nMATCH",
        "proposer": lambda request: submit(case.improve(parent_source(request))),
        "adjudicator": lambda request: rule(request, case.is_right),
        "agentic": last_candidate,
        **roles,
    }
    return lambda request: parts[role_of(request)](request)
