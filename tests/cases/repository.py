"""The example's four issues. The seed's solver makes a useless edit in two of them."""

import pytest

from tests.repository.releases import write_rows
from tests.repository.shop import ISSUES, table
from tests.scripted.server import text_of, tool_call

MARKS = [pytest.mark.docker]

HARD = ("lost-cents", "missing-items")
USELESS = "GUESS = 1"


def experiment(folder, labels):
    issues = list(ISSUES.values())
    rows = [{"id": issue["id"], "prompt": issue["prompt"]} for issue in issues]
    for index, row in enumerate(rows if labels != "absent" else []):
        gold = issues[index - (labels == "scrambled")]
        row |= {"patch": gold["patch"], "test_patch": gold["test_patch"]}
    write_rows(folder / "issues.jsonl", rows)
    return {**table(), "tasks": {"path": "issues.jsonl"}}


def solver(request):
    if len(request["messages"]) > 1:
        return "Done."
    issue = next(issue for issue in ISSUES.values() if issue["prompt"] in text_of(request))
    if issue["id"] in HARD and "carefully" not in request["system"]:
        return [tool_call("bash", command=f"echo '{USELESS}' >>stockroom/__init__.py")]
    return [tool_call("bash", command=f"git apply <<'END'\n{issue['patch']}END")]


def improve(source):
    return source.replace("You resolve an issue", "You carefully resolve an issue")


def is_right(shown):
    return "diff --git" in shown and USELESS not in shown
