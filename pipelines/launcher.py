"""Dagster's Celery run launcher and PostgreSQL storage, on the servers that the environment names.

Neither takes any configuration, so no password gets into dagster.yaml or a queued message.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import dagster as dg
import redis
from dagster_celery.launcher import CeleryRunLauncher
from dagster_celery.tags import DAGSTER_CELERY_TASK_ID_TAG
from dagster_postgres import DagsterPostgresStorage
from kombu.exceptions import OperationalError

from tthe.errors import BadInput, Outage
from tthe.home import REDIS, Home
from tthe.pipelines.instance import require_cluster

QUEUE = "dagster"
CELERY = {
    # A worker takes a run only when it has a free slot, and so keeps none from the others.
    "task_acks_late": True,
    "worker_prefetch_multiplier": 1,
    # A fresh process spends seconds on imports, and an old one holds tables that nobody reads.
    "worker_max_tasks_per_child": 25,
    "worker_proc_alive_timeout": 60,
    # Dagster's history says how a run ended.
    "task_ignore_result": True,
    "broker_connection_retry_on_startup": True,
    "broker_connection_max_retries": None,
}


class ClusterStorage(DagsterPostgresStorage):
    @classmethod
    def config_type(cls) -> Any:
        return {}

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> "ClusterStorage":
        address = require_cluster(Home.from_environment()).postgres.partition("://")[2]
        # SQLAlchemy would choose psycopg 3, which refuses the way that Dagster sends NOTIFY.
        storage = cls(f"postgresql+psycopg2://{address}", inst_data=inst_data)
        for part in (storage.run_storage, storage.event_log_storage):
            # Otherwise each event of a run opens several connections of its own.
            part.optimize_for_webserver(statement_timeout=0, pool_recycle=300, max_overflow=20)
        return storage


class ClusterLauncher(CeleryRunLauncher):
    """Celery says that a killed worker's task runs for ever, so the `lost_runs` sensor tells."""

    supports_check_run_worker_health = False

    def __init__(self, inst_data: Any = None) -> None:
        broker = require_cluster(Home.from_environment()).redis
        super().__init__(QUEUE, broker, config_source=CELERY, inst_data=inst_data)

    @classmethod
    def config_type(cls) -> Any:
        return {}

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> "ClusterLauncher":
        return cls(inst_data)

    @cached_property
    def _redis(self) -> redis.Redis:
        try:
            return redis.Redis.from_url(self.broker or "", socket_timeout=30)
        except ValueError:
            raise BadInput(
                f"${REDIS} is no valid URL. Percent-encode any @ / ? % in its password."
            ) from None

    def queued(self) -> bytes:
        """The messages that wait for a worker. Each holds its task's id."""
        with _broker():
            messages: Any = self._redis.lrange(QUEUE, 0, -1)
        return b"".join(messages)

    @staticmethod
    def is_among(run: dg.DagsterRun, queued: bytes) -> bool:
        return run.tags.get(DAGSTER_CELERY_TASK_ID_TAG, "unsent").encode() in queued

    def launch_run(self, context: Any) -> None:
        with _broker():
            super().launch_run(context)

    def terminate(self, run_id: str) -> bool:
        run = self._instance.get_run_by_id(run_id)
        if run is None or run.is_finished:
            return False
        self._instance.report_run_canceling(run)
        if run.status == dg.DagsterRunStatus.STARTED and DAGSTER_CELERY_TASK_ID_TAG in run.tags:
            with _broker():
                super().terminate(run_id)
        self._instance.report_run_canceled(run)
        return True

    def get_run_worker_debug_info(
        self, run: dg.DagsterRun, include_container_logs: bool | None = True
    ) -> None:
        return None


@contextmanager
def _broker() -> Iterator[None]:
    try:
        yield
    except redis.AuthenticationError:
        raise BadInput(f"The server at ${REDIS} refuses its password.") from None
    except (redis.RedisError, OperationalError) as error:
        raise Outage(f"Cannot reach ${REDIS}: {str(error).rstrip('.')}.") from None
