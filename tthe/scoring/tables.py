"""The tables that hold or derive from gold. They lie in their own area of the store."""

from typing import Literal

from tthe.domains.evidence import Signal
from tthe.store.store import GOLD_AREA
from tthe.store.tables import Row, Table

Kind = Literal["seed", "prequential", "transductive", "adjudicated", "candidate"]
HEADLINE: tuple[Kind, ...] = ("seed", "prequential", "transductive", "adjudicated")


class Label(Row):
    task_id: str
    gold: str
    """As JSON. A task with conflicting labels has a row for each."""
    grader: str = ""
    """A hash of the grader's code and model, so that changing either outdates the scores."""


class GoldCheck(Row):
    task_id: str
    fault: str | None
    """Why the task is left out of every score."""
    gold_signals: list[Signal]
    """What the signals that need no model say of the gold answer itself."""
    doubt: str | None = None
    """Why the label may be mistaken. The task is scored all the same."""


class Part(Row):
    name: str
    gold_score: float


class Score(Row):
    kind: Kind
    candidate: str | None
    harness: str
    task_id: str
    gold_score: float | None
    commit_file: str
    labels_file: str
    data: str = ""
    """Names the data that the grade is of, where that can change."""
    parts: list[Part] = []


LABELS = Table("gold_labels", Label, GOLD_AREA)
GOLD_CHECKS = Table("gold_checks", GoldCheck, GOLD_AREA)
SCORES = Table("gold_scores", Score, GOLD_AREA)
