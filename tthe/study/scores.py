"""Grading the answers of controls and frozen harnesses, after they have been chosen."""

from tthe.scoring.tables import GOLD_AREA, LABELS
from tthe.store.rows import Row
from tthe.store.store import Partition
from tthe.store.tables import COMMITS, Table


class ArmScore(Row):
    arm: str
    task_id: str
    group: str | None
    gold_score: float | None
    draws: int
    tokens: int
    commit_file: str
    labels_file: str
    basis: str
    """A hash of the run's duties, of its length and of the labels that were used."""


ARM_SCORES = Table("arm_scores", ArmScore, GOLD_AREA)


def current_arm_scores(partition: Partition) -> list[ArmScore]:
    """None of those that an earlier commit or earlier labels gave."""
    sources = partition.file(COMMITS), partition.file(LABELS)
    rows = partition.find(ARM_SCORES) or []
    return [row for row in rows if (row.commit_file, row.labels_file) == sources]
