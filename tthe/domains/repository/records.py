"""SWE-bench's records and the user's own issues, and which of their columns are gold."""

from collections.abc import Sequence
from dataclasses import replace

from tthe.errors import BadInput
from tthe.tasks.records import FileRecord, plain_task, text_value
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
    sources = record.sources if isinstance(record, FileRecord) else {}
    gold = {sources[name] for name in GOLD_COLUMNS if name in sources}
    for name in fields:
        if sources.get(name) in gold:
            raise BadInput(f"`tasks.fields` cannot pass `{name}` to the harness: it is gold.")
    task = plain_task(record, fields)
    place = {name: value for name in PLACE_COLUMNS if (value := text_value(record, name))}
    return replace(task, fields={**task.fields, **place})
