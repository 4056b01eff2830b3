"""The Dagster instance that belongs to a home."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import dagster as dg
import yaml

from tthe.errors import BadInput
from tthe.experiment_file import merged
from tthe.home import POSTGRES, REDIS, STORE, Cluster, Home
from tthe.runs.folders import write_whole
from tthe.store.locks import open_coordination

SETTINGS = Path(__file__).with_name("dagster.yaml")
CLUSTER_SETTINGS = SETTINGS.with_name("cluster.yaml")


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
    """Returns what Dagster's own programs need as DAGSTER_HOME."""
    path, text = home.dagster / SETTINGS.name, yaml.safe_dump(_settings(home))
    if not path.is_file() or path.read_text() != text:
        write_whole(path, text)
    return home.dagster


def open_instance(home: Home) -> dg.DagsterInstance:
    # Two processes that create the history at once would trip over each other's tables.
    with open_coordination(home).lock("dagster instance"):
        return dg.DagsterInstance.from_config(str(write_settings(home)))
