"""What a reader of scores should know about them."""

from collections.abc import Iterable, Mapping

LISTED = 3


def data_note(states: Iterable[str]) -> str | None:
    """Which data the scores are of, from the `data` of their rows."""
    named = sorted(set(states) - {""})
    return f"The scores are of {_listed(named)}." if named else None


def doubt_note(doubts: Mapping[str, str]) -> str | None:
    """From each doubted task's id and its `GoldCheck.doubt`."""
    named = [f"task {task_id} ({why})" for task_id, why in doubts.items()]
    return f"A right answer may score 0 on {_listed(named)}. Check the gold." if named else None


def _listed(items: list[str]) -> str:
    return "; ".join(items[:LISTED]) + f"; and {len(items) - LISTED} more" * (len(items) > LISTED)
