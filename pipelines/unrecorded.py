"""Batches that are done in the store and unknown to Dagster, whose history is new or older."""

from collections.abc import Sequence

import dagster as dg

from tthe.assets.partitions import partition_key
from tthe.assets.selection import committed_harness
from tthe.pipelines.definitions import STAGES
from tthe.runs.history import head_of
from tthe.store.store import Store


def record_finished_batches(
    instance: dg.DagsterInstance, store: Store, names: Sequence[str]
) -> None:
    known = instance.get_materialized_partitions(committed_harness.key)
    for name in names:
        for batch in range(head_of(store, name).batches):
            key, partition = partition_key(name, batch), store.partition(name, batch)
            for stage in () if key in known else STAGES:
                if stage.table and partition.file(stage.table):
                    event = dg.AssetMaterialization(
                        stage.key, "Found in the store.", stage.metadata(partition), partition=key
                    )
                    instance.report_runless_asset_event(event)
