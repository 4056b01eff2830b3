"""The assets that read gold. Nothing but a study's scores lies downstream of them."""

from tthe.assets.observation import seed_traces
from tthe.assets.selection import committed_harness
from tthe.assets.stage import Checks, Metadata, stage
from tthe.expectations.label_audits import LABEL_AUDITS, label_facts
from tthe.scoring.score import score, take_labels
from tthe.scoring.summary import headline_scores
from tthe.scoring.tables import LABELS, SCORES
from tthe.store.store import Partition


@stage(take_labels, LABELS, "measurement")
def gold_labels(partition: Partition) -> Metadata:
    """The labels of the batch's tasks, where there are any."""
    return {"labelled tasks": len({label.task_id for label in partition.read(LABELS)})}


@stage(
    score,
    SCORES,
    "measurement",
    [committed_harness, seed_traces, gold_labels],
    Checks(LABEL_AUDITS, label_facts),
)
def gold_scores(partition: Partition) -> Metadata:
    """The seed, prequential and transductive scores of the answers already recorded."""
    return headline_scores(partition.read(SCORES))
