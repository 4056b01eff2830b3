"""All that tthe takes from Dagster's private modules. A test fails when any of it moves."""

from typing import Any

import dagster as dg
from dagster._core.storage.sqlite_storage import DagsterSqliteStorage

from tthe.home import Home


class HomeStorage(DagsterSqliteStorage):
    """Lets a bare `dagster dev`, which has a temporary DAGSTER_HOME, show tthe's history."""

    @classmethod
    def config_type(cls) -> Any:
        return {"base_dir": dg.Field(str, is_required=False)}

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> "HomeStorage":
        folder = config_value.get("base_dir") or str(Home.from_environment().dagster)
        return cls.from_local(folder, inst_data)
