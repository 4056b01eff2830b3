"""Every asset has a partition for each batch of each experiment, and for no other."""

from urllib.parse import quote

import dagster as dg

from tthe.store.store import batch_key

NAME = "batches"
PARTITIONS = dg.DynamicPartitionsDefinition(name=NAME)


def partition_key(experiment: str, batch: int) -> str:
    return f"{experiment}/{batch_key(batch)}"


def parse_key(key: str) -> tuple[str, int]:
    experiment, _, batch = key.rpartition("/")
    return experiment, int(batch)


def add_partitions(instance: dg.DagsterInstance, experiment: str, batches: int) -> None:
    """Batches are only ever appended, so the last one's key tells whether any are missing."""
    if batches and not instance.has_dynamic_partition(NAME, partition_key(experiment, batches - 1)):
        keys = [partition_key(experiment, batch) for batch in range(batches)]
        # SQLite takes a bounded number of values in one statement.
        for start in range(0, batches, 500):
            instance.add_dynamic_partitions(NAME, keys[start : start + 500])


def asset_url(asset: str, experiment: str, batch: int) -> str:
    key = quote(partition_key(experiment, batch), safe="")
    return f"/assets/{asset}?view=partitions&partition={key}"
