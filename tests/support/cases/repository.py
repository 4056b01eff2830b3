"""Two of the example's issues, one to a batch. The seed's solver makes a useless edit in both."""

import pytest

from tests.domains.repository.shop import ISSUES, table
from tests.support.releases import write_rows
from tests.support.scripted.server import text_of, tool_call

MARKS = [pytest.mark.docker]

USELESS = "GUESS = 1"


def experiment(folder, labels):
    issues = list(ISSUES.values())[:2]
    rows = [{"id": issue["id"], "prompt": issue["prompt"]} for issue in issues]
    for index, row in enumerate(rows if labels != "absent" else []):
        gold = issues[index - (labels == "scrambled")]
        row |= {"patch": gold["patch"], "test_patch": gold["test_patch"]}
    write_rows(folder / "issues.jsonl", rows)
    return {**table(), "tasks": {"path": "issues.jsonl"}, "search": {"batch_size": 1}}


def solver(request):
    if not request["tools"]:
        return "It changes the code."
    if len(request["messages"]) > 1:
        return "Done."
    issue = next(issue for issue in ISSUES.values() if issue["prompt"] in text_of(request))
    if "carefully" not in request["system"]:
        return [tool_call("bash", command=f"echo '{USELESS}' >>stockroom/__init__.py")]
    return [tool_call("bash", command=f"git apply <<'END'\n{issue['patch']}END")]


def improve(source):
    return source.replace("You resolve an issue", "You carefully resolve an issue")


def is_right(shown):
    return "diff --git" in shown and USELESS not in shown
