"""ANSWERS files: JSON Lines of `task_id`, `system` and `answer`."""

import json
from collections.abc import Collection
from pathlib import Path

from tthe.errors import BadInput
from tthe.text_files import read_text
from tthe.values import Json, well_formed


def read_answers(path: Path, task_ids: Collection[str]) -> dict[str, dict[str, str]]:
    """System -> task id -> answer, in the file's order, for the chosen tasks."""
    answers: dict[str, dict[str, str]] = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        where = f"Line {number} of {path}"
        task_id, system, answer = _parsed(line, where)
        if task_id not in task_ids:
            continue
        if answers.setdefault(system, {}).setdefault(task_id, answer) != answer:
            raise BadInput(f"{where} gives `{system}` a second answer to task {task_id}.")
    if not answers:
        raise BadInput(f"{path} has no answer to any of the experiment's tasks. Check `task_id`.")
    return answers


def _parsed(line: str, where: str) -> tuple[str, str, str]:
    try:
        row: Json = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{where} is not valid JSON: {error}") from None
    for key in ("task_id", "system"):
        if not isinstance(row, dict) or not isinstance(row.get(key), str | int):
            raise BadInput(f"{where} needs `{key}`, as text or a whole number.")
    if "answer" not in row or not isinstance(row["answer"], str | None):
        raise BadInput(f"{where} needs `answer`, as text or null.")
    return str(row["task_id"]), well_formed(str(row["system"])), well_formed(row["answer"] or "")
