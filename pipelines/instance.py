"""The Dagster instance that belongs to a home."""

from pathlib import Path
from typing import Any

import dagster as dg
from dagster._core.instance.ref import InstanceRef
from dagster._core.storage.sqlite_storage import DagsterSqliteStorage

from tthe.coordination import open_coordination
from tthe.home import Home

SETTINGS = Path(__file__).with_name("dagster.yaml")
COMMAND_LINE_TAG = "tthe/command_line"


class HomeStorage(DagsterSqliteStorage):
    """Lets a bare `dagster dev`, which has a temporary DAGSTER_HOME, show tthe's history."""

    @classmethod
    def config_type(cls) -> Any:
        return {"base_dir": dg.Field(str, is_required=False)}

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> "HomeStorage":
        folder = config_value.get("base_dir") or str(Home.from_environment().dagster)
        return cls.from_local(folder, inst_data)


def open_instance(home: Home) -> dg.DagsterInstance:
    storage = {
        "module": __name__,
        "class": "HomeStorage",
        "config": {"base_dir": str(home.dagster)},
    }
    reference = InstanceRef.from_dir(
        str(home.dagster),
        config_dir=str(SETTINGS.parent),
        overrides={"storage": {"custom": storage}},
    )
    # Two processes that create the history at once would trip over each other's tables.
    with open_coordination(home).lock("dagster instance"):
        return dg.DagsterInstance.from_ref(reference)


def fail_abandoned_runs(instance: dg.DagsterInstance, experiment: str) -> None:
    """For a caller that holds the experiment's lock, and so knows that none is still going."""
    tags = {COMMAND_LINE_TAG: "true", "dagster/partition/experiment": experiment}
    going = [dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.NOT_STARTED]
    for run in instance.get_runs(dg.RunsFilter(tags=tags, statuses=going)):
        instance.report_run_failed(run, "The command that started this run was killed.")
