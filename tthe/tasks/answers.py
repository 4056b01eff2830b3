"""ANSWERS files: JSON Lines of `task_id`, `system` and `answer`."""

import json
from collections.abc import Collection
from pathlib import Path

from tthe.errors import BadInput
from tthe.util.text_files import read_text
from tthe.util.values import Json, well_formed


def read_answers(path: Path, task_ids: Collection[str]) -> dict[str, dict[str, str]]:
    """System -> task id -> answer, in the file's order, for the chosen tasks."""
    answers: dict[str, dict[str, str]] = {}
    answered = False
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not line.strip():
            continue
        where = f"Line {number} of {path}"
        row = _parsed(line, where)
        if (task_id := _name(row, "task_id", where)) not in task_ids:
            continue
        if not isinstance(row.get("answer"), str | None):
            raise BadInput(f"{where} needs `answer` as text or null.")
        system, answer = _name(row, "system", where), well_formed(row.get("answer") or "")
        answered = answered or "answer" in row
        if answers.setdefault(system, {}).setdefault(task_id, answer) != answer:
            raise BadInput(f"{where} gives `{system}` a second answer to task {task_id}.")
    if not answered:
        raise BadInput(f"{path} has no `answer` to any of the experiment's tasks, by `task_id`.")
    return answers


def _parsed(line: str, where: str) -> Json:
    try:
        return json.loads(line)
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{where} is not valid JSON: {error}") from None


def _name(row: Json, key: str, where: str) -> str:
    if not isinstance(row, dict) or not isinstance(row.get(key), str | int):
        raise BadInput(f"{where} needs `{key}`, as text or a whole number.")
    return well_formed(str(row[key]))
