"""A study's further arms. They lie in the evolved arm's partitions, so a backfill keeps the order.

An experiment that is in no study writes empty tables here, and calls no model.
"""

from tthe.assets.gold import gold_labels
from tthe.assets.metadata import as_table
from tthe.assets.selection import committed_harness
from tthe.assets.stage import Metadata, stage
from tthe.scoring.labels import mean
from tthe.store.store import Partition
from tthe.study import steps
from tthe.study.plan import CONTROL_ANSWERS, FROZEN_ANSWERS, ArmAnswer
from tthe.study.scores import ARM_SCORES, score_arms

COLUMNS = {"arm", "task_id", "draws", "answer"}


def _answers(rows: list[ArmAnswer]) -> Metadata:
    arms = dict.fromkeys(row.arm for row in rows)
    return {
        "answers": as_table(row.model_dump(include=COLUMNS) for row in rows),
        **{f"{arm} tokens": sum(row.tokens for row in rows if row.arm == arm) for arm in arms},
    }


@stage(steps.run_controls, CONTROL_ANSWERS, "study", [committed_harness])
def control_answers(partition: Partition) -> Metadata:
    """The seed harness's best of N draws, at the cost of evolution, chosen without labels."""
    return _answers(partition.read(CONTROL_ANSWERS))


@stage(steps.run_frozen, FROZEN_ANSWERS, "study", [committed_harness])
def frozen_answers(partition: Partition) -> Metadata:
    """After the last batch: the final and the seed harness on held-out tasks or another model."""
    return _answers(partition.read(FROZEN_ANSWERS))


@stage(score_arms, ARM_SCORES, "study", [control_answers, frozen_answers, gold_labels])
def arm_scores(partition: Partition) -> Metadata:
    """The scores of those answers. This asset sees gold, and none lies downstream of it."""
    rows = partition.read(ARM_SCORES)
    arms = dict.fromkeys(row.arm for row in rows)
    return {arm: mean(row.gold_score for row in rows if row.arm == arm) for arm in arms}
