"""A study's further arms. They lie in the evolved arm's partitions, so a backfill keeps the order.

An experiment that is in no study writes empty tables here, and calls no model.
"""

import dagster as dg

from tthe.assets.addresses import report_url
from tthe.assets.gold import gold_labels, gold_scores
from tthe.assets.metadata import as_table, link_to, mean_of
from tthe.assets.selection import committed_harness
from tthe.assets.stage import Metadata, stage
from tthe.runs.registration import read_stream
from tthe.store.store import Partition
from tthe.study import steps
from tthe.study.plan import CONTROL_ANSWERS, FROZEN_ANSWERS, ArmAnswer, plans_with
from tthe.study.result import study_result
from tthe.study.scores import ARM_SCORES, score_arms
from tthe.util.formatting import percent

COLUMNS = {"arm", "task_id", "draws", "answer"}


def _answers(rows: list[ArmAnswer]) -> Metadata:
    arms = dict.fromkeys(row.arm for row in rows)
    return {
        "answers": as_table(row.model_dump(include=COLUMNS) for row in rows),
        **{f"{arm} tokens": sum(row.tokens for row in rows if row.arm == arm) for arm in arms},
    }


@stage(steps.run_controls, CONTROL_ANSWERS, "study", after=[committed_harness])
def control_answers(partition: Partition) -> Metadata:
    """What the study's controls answer, chosen without labels."""
    return _answers(partition.read(CONTROL_ANSWERS))


@stage(steps.run_frozen, FROZEN_ANSWERS, "study", after=[committed_harness])
def frozen_answers(partition: Partition) -> Metadata:
    """After the last batch: the final and the seed harness on held-out tasks or another model."""
    return _answers(partition.read(FROZEN_ANSWERS))


@stage(score_arms, ARM_SCORES, "study", after=[control_answers, frozen_answers, gold_labels])
def arm_scores(partition: Partition) -> Metadata:
    """The scores of those answers. This asset sees gold, and only the verdict follows it."""
    rows = partition.read(ARM_SCORES)
    arms = dict.fromkeys(row.arm for row in rows)
    return {arm: mean_of(row.gold_score for row in rows if row.arm == arm) for arm in arms}


@stage(None, None, "study", after=[arm_scores, gold_scores])
def study_verdict(partition: Partition) -> Metadata:
    """Whether evolution helped. It is final in the last batch of the run that ends last."""
    plans = plans_with(partition.store, partition.experiment)
    if plans and partition.batch < (
        last := len(read_stream(partition.store, partition.experiment)) - 1
    ):
        return {"verdict in the last batch": link_to("study_verdict", partition, last)}
    metadata: dict[str, object] = {}
    for plan in plans:
        result = study_result(partition.store, plan.name)
        metadata |= {
            "verdict": result.verdict or ("none" if result.finished else "other runs are not done"),
            "summary": " ".join(result.summary),
            "arms": as_table(
                {"arm": arm.name, "score": percent(arm.score), "tokens": f"{arm.tokens:,}"}
                for arm in result.arms
            ),
            "report": dg.MetadataValue.url(report_url(plan.name)),
        }
    return metadata
