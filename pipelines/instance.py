"""The Dagster instance that belongs to a home."""

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import dagster as dg
import yaml
from dagster._core.instance.ref import InstanceRef
from dagster._core.storage.sqlite_storage import DagsterSqliteStorage

from tthe.errors import BadInput
from tthe.experiment_file import merged
from tthe.home import POSTGRES, REDIS, STORE, Cluster, Home
from tthe.pipelines.event_log import EventLog
from tthe.runs.folders import write_whole
from tthe.store.locks import open_coordination

SETTINGS = Path(__file__).with_name("dagster.yaml")
CLUSTER_SETTINGS = SETTINGS.with_name("cluster.yaml")
COMMAND_LINE_TAG = "tthe/command_line"
BACKFILL_POLL_SECONDS = 3


class HomeStorage(DagsterSqliteStorage):
    """Lets a bare `dagster dev`, which has a temporary DAGSTER_HOME, show tthe's history."""

    def __init__(self, base_dir: str, inst_data: Any = None) -> None:
        super().__init__(base_dir, inst_data)
        self._event_log_storage = EventLog(self._event_log_storage._base_dir)
        # The daemon looks for new backfills every 30 s. That is no setting, and this is the only
        # code of tthe's that the daemon runs.
        if controller := sys.modules.get("dagster._daemon.controller"):
            vars(controller)["DEFAULT_DAEMON_INTERVAL_SECONDS"] = BACKFILL_POLL_SECONDS

    @classmethod
    def config_type(cls) -> Any:
        return {"base_dir": dg.Field(str, is_required=False)}

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> "HomeStorage":
        folder = config_value.get("base_dir") or str(Home.from_environment().dagster)
        return cls.from_local(folder, inst_data)


def require_cluster(home: Home) -> Cluster:
    if home.cluster is None:
        raise BadInput(f"A cluster needs ${STORE}, ${POSTGRES} and ${REDIS}.")
    if not all(map(find_spec, ("dagster_celery", "dagster_postgres", "redis"))):
        raise BadInput(f"${POSTGRES} and ${REDIS} name a cluster. Install tthe[cluster].")
    return home.cluster


def _settings(home: Home) -> dict[str, Any]:
    settings: dict[str, Any] = yaml.safe_load(SETTINGS.read_text())
    if home.cluster:
        require_cluster(home)
        return merged(settings, yaml.safe_load(CLUSTER_SETTINGS.read_text()))
    return merged(settings, {"storage": {"custom": {"config": {"base_dir": str(home.dagster)}}}})


def write_settings(home: Home) -> Path:
    """For Dagster's own programs. Returns what they need as DAGSTER_HOME."""
    write_whole(home.dagster / SETTINGS.name, yaml.safe_dump(_settings(home)))
    return home.dagster


def open_instance(home: Home) -> dg.DagsterInstance:
    reference = InstanceRef.from_dir(
        str(home.dagster), config_dir=str(SETTINGS.parent), overrides=_settings(home)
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
