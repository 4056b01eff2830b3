"""Every asset is partitioned by experiment and batch."""

from urllib.parse import quote

import dagster as dg

from tthe.store.store import batch_key

EXPERIMENTS = dg.DynamicPartitionsDefinition(name="experiment")
BATCHES = dg.DynamicPartitionsDefinition(name="batch")
PARTITIONS = dg.MultiPartitionsDefinition({"experiment": EXPERIMENTS, "batch": BATCHES})


def partition_key(experiment: str, batch: int) -> dg.MultiPartitionKey:
    return dg.MultiPartitionKey({"experiment": experiment, "batch": batch_key(batch)})


def parse_key(key: str) -> tuple[str, int]:
    """Some launchers hand the key over as plain text, its dimensions in alphabetical order."""
    batch, _, experiment = key.partition("|")
    return experiment, int(batch)


def add_partitions(instance: dg.DagsterInstance, experiment: str, batches: int) -> None:
    instance.add_dynamic_partitions("experiment", [experiment])
    known = set(instance.get_dynamic_partitions("batch"))
    new = [key for key in map(batch_key, range(batches)) if key not in known]
    # SQLite takes a bounded number of values in one statement.
    for start in range(0, len(new), 500):
        instance.add_dynamic_partitions("batch", new[start : start + 500])


def asset_url(asset: str, experiment: str, batch: int) -> str:
    return f"/assets/{asset}?view=partitions&partition={quote(partition_key(experiment, batch))}"
