"""Answers in the format that SWE-bench's own harness and leaderboard read."""

import json
from collections.abc import Iterable

from tthe.domains.repository.answers import Answer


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
