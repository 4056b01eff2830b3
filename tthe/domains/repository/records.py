"""SWE-bench's records and the user's own issues, and which of their columns are gold."""

from collections.abc import Sequence
from dataclasses import replace

from tthe.tasks.records import plain_task, text_value
from tthe.tasks.types import Layout, Record, Task

GOLD_COLUMNS = (
    "test_patch",
    "hints_text",
    "FAIL_TO_PASS",
    "PASS_TO_PASS",
    "eval_script",
    "eval_type",
    "log_parser",
    "image_assets",
)
PLACE_COLUMNS = ("repo", "base_commit", "image")

SWE_BENCH = Layout(
    "SWE-bench",
    required={
        "id": "instance_id",
        "prompt": "problem_statement",
        "repo": "repo",
        "base_commit": "base_commit",
    },
    optional={"gold": "patch", "image": "image", **{name: name for name in GOLD_COLUMNS}},
)
COLUMNS: dict[str, Sequence[str]] = {
    "prompt": ("issue", "problem_statement"),
    "gold": ("patch",),
    **dict.fromkeys((*PLACE_COLUMNS, *GOLD_COLUMNS), ()),
}


def issue_task(record: Record, fields: Sequence[str]) -> Task:
    task = plain_task(record, fields, hidden=GOLD_COLUMNS)
    place = {name: value for name in PLACE_COLUMNS if (value := text_value(record, name))}
    return replace(task, fields={**task.fields, **place})
