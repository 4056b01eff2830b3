"""Why a worker's run failed. Dagster keeps an error's text, and the command needs its exit code."""

import socket
from collections.abc import Mapping

import dagster as dg
from dagster._core.events import EngineEventData

from tthe.errors import BadInput, CheckFailed, Stopped, TtheError

KINDS = {kind.exit_code: kind for kind in (CheckFailed, BadInput, Stopped)}


def record_failures(
    instance: dg.DagsterInstance, run: dg.DagsterRun, failures: Mapping[str, Exception]
) -> None:
    for step, error in failures.items():
        if isinstance(error, TtheError):
            message, code = str(error), error.exit_code
        else:
            message, code = f"{step} raised {error!r}. See run {run.run_id} in `tthe ui`.", 1
        data = EngineEventData({"failed_step": step, "exit_code": code})
        instance.report_engine_event(f"On {socket.gethostname()}: {message}", run, data)


def failures_of(instance: dg.DagsterInstance, run: dg.DagsterRun) -> dict[str, TtheError]:
    """By step. There are none where the worker died."""
    failures: dict[str, TtheError] = {}
    for entry in instance.all_logs(run.run_id, of_type=dg.DagsterEventType.ENGINE_EVENT):
        event = entry.get_dagster_event()
        facts = {key: item.value for key, item in event.engine_event_data.metadata.items()}
        if "failed_step" in facts:
            kind = KINDS[int(str(facts["exit_code"]))]
            failures[str(facts["failed_step"])] = kind(event.message)
    return failures
