"""Runs as the UI launches them: with the job's own resources, and no command line around them."""

import sys
from dataclasses import dataclass

import dagster as dg

from tthe.assets.partitions import partition_key
from tthe.home import Home
from tthe.pipelines.definitions import defs
from tthe.pipelines.instance import open_instance
from tthe.pipelines.materialize import QUIET


@dataclass
class Launched:
    result: dg.ExecuteInProcessResult

    @property
    def cause(self):
        """What the UI shows first of a failure."""
        failures = self.result.get_step_failure_events()
        return "".join(event.step_failure_data.error.message for event in failures)

    def metadata(self, asset):
        (materialization,) = self.result.asset_materializations_for_node(asset)
        return {key: entry.value for key, entry in materialization.metadata.items()}


def launch(job, batch, name="trial", only=None):
    """With no `job`, as from the lineage page, which selects the checks too."""
    definition = defs.resolve_job_def(job) if job else defs.resolve_implicit_global_asset_job_def()
    with open_instance(Home.from_environment()) as instance:
        result = definition.execute_in_process(
            instance=instance,
            partition_key=partition_key(name, batch),
            asset_selection=only,
            run_config=QUIET,
            raise_on_error=False,
        )
    return Launched(result)


def launch_command(batch):
    """Evolves `batch` in a new process, as the UI does."""
    code = f"from {__name__} import launch; it = launch('evolve', {batch})"
    return [sys.executable, "-c", f"{code}; assert it.result.success, it.cause"]


def checks_of(launched):
    return {it.check_name: it for it in launched.result.get_asset_check_evaluations()}


def latest_checks(home, asset):
    """Of all runs in Dagster's history, by check and partition."""
    kind = dg.DagsterEventType.ASSET_CHECK_EVALUATION
    with open_instance(Home(home)) as instance:
        runs = [run.run_id for run in reversed(instance.get_runs())]
        events = [event for run in runs for event in instance.all_logs(run, of_type=kind)]
    found = (event.dagster_event.event_specific_data for event in events)
    return {(it.check_name, it.partition): it for it in found if it.asset_key == dg.AssetKey(asset)}
