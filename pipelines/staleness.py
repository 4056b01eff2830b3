"""Dagster does not know that a batch grows from the one before, so it is told which are stale."""

from collections.abc import Sequence

import dagster as dg

from tthe.assets.intake import incoming_harness
from tthe.assets.partitions import partition_key
from tthe.expectations.gates import PREDECESSOR
from tthe.runs.history import Link


def mark_stale_batches(instance: dg.DagsterInstance, chain: Sequence[Link]) -> None:
    """Fail the predecessor check of each stale batch, until a backfill renews it."""
    for link in chain:
        if link.stale:
            evaluation = dg.AssetCheckEvaluation(
                asset_key=incoming_harness.key,
                check_name=PREDECESSOR.checks[0].name,
                passed=False,
                description="Stale: an earlier batch or a rollback has since replaced its parent.",
                partition=partition_key(link.partition.experiment, link.batch),
            )
            instance.report_runless_asset_event(evaluation)
