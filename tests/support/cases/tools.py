"""Four tickets to close. The seed's solver closes the wrong one in two of the tasks."""

import json
import re

from tests.support.scripted.server import text_of, tool_call

MARKS = []

NUMBERS = (11, 12, 13, 14)
STATE = {
    "now": "2026-03-02T09:00",
    "user": "me@office.example",
    "tickets": [
        {"id": f"TKT-{number}", "title": f"Printer {number}", "opened": "2026-03-01T09:00"}
        for number in (*NUMBERS, 99)
    ],
}


def _gold(number):
    closing = {"tool": "tickets_update", "arguments": {"id": f"TKT-{number}", "status": "closed"}}
    return {
        "completion": [{"service": "tickets", "where": closing["arguments"]}],
        "reference": {"message": "Done.", "actions": [closing]},
    }


def experiment(folder, labels):
    rows = []
    for index, number in enumerate(NUMBERS):
        row = {"id": f"t{number}", "prompt": f"Close the ticket about printer {number}."}
        row |= {"state": STATE, "tools": ["tickets_list", "tickets_update"]}
        if labels != "absent":
            row["gold"] = _gold(NUMBERS[index - (labels == "scrambled")])
        rows.append(row)
    (folder / "tasks.json").write_text(json.dumps(rows))
    return {"domain": "tools", "tasks": {"path": "tasks.json"}}


def solver(request):
    if not request["tools"]:
        return "It closes a ticket."
    number = int(re.search(r"about printer (\d+)", text_of(request))[1])
    if number % 2 == 0 and "meticulous" not in request["system"]:
        number = 99
    turn = len(request["messages"]) // 2
    if turn == 0:
        return [tool_call("tickets_list")]
    if turn == 1:
        return [tool_call("tickets_update", id=f"TKT-{number}", status="closed")]
    return f"I closed TKT-{number}."


def improve(source):
    return source.replace("You are an office assistant.", "You are a meticulous office assistant.")


def is_right(shown):
    return "I closed TKT-1" in shown
