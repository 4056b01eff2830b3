"""The assets that read gold. Nothing but a study's scores lies downstream of them."""

from tthe.assets import label_audits
from tthe.assets.checks import Checks
from tthe.assets.metadata import mean_of
from tthe.assets.observation import seed_traces
from tthe.assets.selection import committed_harness
from tthe.assets.stage import Metadata, stage
from tthe.report.facts import keep_digests
from tthe.runs.session import Session
from tthe.scoring.score import score, take_labels
from tthe.scoring.tables import HEADLINE, LABELS, SCORES
from tthe.store.store import Partition


@stage(take_labels, LABELS, "measurement")
def gold_labels(partition: Partition) -> Metadata:
    """The labels of the batch's tasks, where there are any."""
    return {"labelled tasks": len({label.task_id for label in partition.read(LABELS)})}


def _score(session: Session, batch: int) -> None:
    keep_digests(score(session, batch))


@stage(
    _score,
    SCORES,
    "measurement",
    after=[committed_harness, seed_traces, gold_labels],
    checks=[
        Checks("labels", label_audits.labelled_tasks),
        Checks("orphans", label_audits.orphans),
        Checks("scores", label_audits.scored_harnesses),
    ],
)
def gold_scores(partition: Partition) -> Metadata:
    """The seed, prequential and transductive scores of the answers already recorded."""
    rows = partition.read(SCORES)
    return {kind: mean_of(row.gold_score for row in rows if row.kind == kind) for kind in HEADLINE}
