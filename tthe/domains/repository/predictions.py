"""Answers in the format that SWE-bench's own harness and leaderboard read."""

import json
from collections.abc import Iterable
from pathlib import Path

from tthe.domains.repository.answers import Answer
from tthe.errors import BadInput


def predictions_text(answers: Iterable[tuple[str, str]], system: str) -> str:
    """JSON Lines, from pairs of a task's id and its answer."""
    rows = (
        {
            "instance_id": task_id,
            "model_name_or_path": system,
            "model_patch": Answer.parse(answer).patch,
        }
        for task_id, answer in answers
    )
    return "".join(json.dumps(row) + "\n" for row in rows)


def write_predictions(path: Path, answers: Iterable[tuple[str, str]], system: str) -> None:
    try:
        path.write_text(predictions_text(answers, system), encoding="utf-8")
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error.strerror}.") from None
