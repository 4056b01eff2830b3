"""Dagster's queue keeps an experiment's batches in order, and no dead run may hold its place."""

import time

import dagster as dg

from tthe.assets.partitions import parse_key
from tthe.home import Home
from tthe.store.locks import open_coordination

PARTITION_TAG = "dagster/partition"
EXPERIMENT_TAG = "tthe/experiment"
"""dagster.yaml lets one run at a time have each value."""
PROCESS_TAG = "tthe/process"
"""The lock that a run's process holds for as long as it lives."""
UNCLAIMED_SECONDS = 120
LOST = "The process that had this run is gone. Nothing is lost: run its batch again."


class BatchQueue(dg.QueuedRunCoordinator):
    """A backfill of assets cannot tag its runs, so the queue does."""

    def submit_run(self, context: dg.SubmitRunContext) -> dg.DagsterRun:
        run = context.dagster_run
        if key := run.tags.get(PARTITION_TAG):
            name, batch = parse_key(key)
            tags = {EXPERIMENT_TAG: name, "dagster/priority": str(-batch)}
            context.workspace.instance.add_run_tags(run.run_id, tags)
        return super().submit_run(context)


def fail_lost_runs(instance: dg.DagsterInstance, home: Home) -> None:
    locks = open_coordination(home)
    under_way = [dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]
    for record in instance.get_run_records(dg.RunsFilter(statuses=under_way)):
        run = record.dagster_run
        if process := run.tags.get(PROCESS_TAG):
            is_lost = not locks.is_alive(process)
        else:
            is_lost = time.time() - record.update_timestamp.timestamp() > UNCLAIMED_SECONDS
        # It may have ended, and its process with it, since it was read.
        if is_lost and (fresh := instance.get_run_by_id(run.run_id)) and not fresh.is_finished:
            instance.report_run_failed(fresh, LOST)
