"""A batch's tasks, and the harness that it starts from."""

import dagster as dg

from tthe.assets.metadata import as_block, as_table
from tthe.assets.partitions import asset_url
from tthe.assets.stage import Checks, Metadata, stage
from tthe.evolution import steps
from tthe.expectations.gates import PREDECESSOR, predecessor_facts
from tthe.harness.stored import get_harness
from tthe.runs.tables import BATCH_TASKS, INCOMING
from tthe.store.store import Partition


@stage(steps.take_tasks, BATCH_TASKS, "evolution")
def batch_tasks(partition: Partition) -> Metadata:
    """The batch's tasks, without gold."""
    rows = partition.read(BATCH_TASKS)
    listed = as_table({"id": row.task_id, "prompt": row.prompt} for row in rows)
    return {"count": len(rows), "tasks": listed}


@stage(
    steps.take_harness,
    INCOMING,
    "evolution",
    [batch_tasks],
    Checks(PREDECESSOR, predecessor_facts, first=True),
)
def incoming_harness(partition: Partition) -> Metadata:
    """What the batch before committed or a rollback restored, or the seed harness."""
    harness = partition.one(INCOMING).harness
    source = as_block(get_harness(partition.store, harness).listing(), "python")
    return {"harness": harness, "source": source, **parent_link(partition)}


def parent_link(partition: Partition) -> Metadata:
    if partition.batch == 0:
        return {}
    url = asset_url("committed_harness", partition.experiment, partition.batch - 1)
    return {"parent batch": dg.MetadataValue.url(url)}
