"""A batch's tasks, and the harness that it starts from."""

from tthe.assets import measurements
from tthe.assets.checks import Checks
from tthe.assets.metadata import as_block, as_table, link_to
from tthe.assets.stage import Metadata, stage
from tthe.evolution import steps
from tthe.harness.stored import get_harness
from tthe.runs.history import head_before
from tthe.runs.registration import read_registration
from tthe.runs.tables import BATCH_TASKS, INCOMING
from tthe.store.store import Partition


@stage(
    steps.take_tasks,
    BATCH_TASKS,
    "evolution",
    checks=[Checks("batch_tasks", measurements.task_ids)],
)
def batch_tasks(partition: Partition) -> Metadata:
    """The batch's tasks, without gold."""
    rows = partition.read(BATCH_TASKS)
    listed = as_table({"id": row.task_id, "prompt": row.prompt} for row in rows)
    return {"count": len(rows), "tasks": listed}


@stage(
    steps.take_harness,
    INCOMING,
    "evolution",
    after=[batch_tasks],
    checks=[Checks("predecessor", measurements.predecessor)],
    checks_first=True,
)
def incoming_harness(partition: Partition) -> Metadata:
    """What the batch before committed or a person put in its place, or the seed harness."""
    harness = partition.one(INCOMING).harness
    source = as_block(get_harness(partition.store, harness).listing(), "python")
    return {"harness": harness, "source": source, **origin(partition)}


def origin(partition: Partition) -> Metadata:
    """Where the batch's incoming harness was made. After a rollback, that is not the last batch."""
    store, name = partition.store, partition.experiment
    if partition.one(INCOMING).harness == read_registration(store, name).seed_harness:
        return {"started from the seed": link_to("incoming_harness", partition, 0)}
    batch = head_before(store, name, partition.batch).latest.batch
    if batch is None:
        return {"started from": "a harness that a person committed"}
    return {"started from the commit": link_to("committed_harness", partition, batch)}
