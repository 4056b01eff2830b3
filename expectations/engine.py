"""Great Expectations, in a process of its own.

It takes seconds to import, which would hold up the threads that talk to the model, and it gives
wrong verdicts when it is shared between threads. The process ends with its input, so it cannot
outlive the one that started it.
"""

import gc
import json
import os
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, TypedDict

from tthe.errors import Outage

Frame = Sequence[Mapping[str, Any]]
"""The rows of a DataFrame."""

UNUSED_BACKENDS = ("sqlalchemy", "boto3", "botocore")
"""Great Expectations imports them where they are installed, and works without."""


class Validation(TypedDict):
    success: bool
    rows: list[int]
    """Those that break an expectation on values."""
    observed: str
    """What an expectation on a whole column or table found."""
    error: str
    """Why the expectation could not be evaluated."""


class Engine:
    def __init__(self) -> None:
        self._turn = threading.RLock()
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> "subprocess.Popen[bytes]":
        """Call it early to have the import done by the time of the first check."""
        with self._turn:
            if self._process is None or self._process.poll() is not None:
                # In its own session, out of the reach of the terminal's Ctrl-C.
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-m", __name__],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )
            return self._process

    def validate(self, frame: Frame, expectations: Sequence[Mapping[str, Any]]) -> list[Validation]:
        question = json.dumps([frame, expectations], default=str).encode() + b"\n"
        with self._turn:
            process = self.start()
            assert process.stdin and process.stdout
            try:
                process.stdin.write(question)
                process.stdin.flush()
                validations: list[Validation] = json.loads(process.stdout.readline())
            except BaseException as error:
                # Its answer would be taken for that to the next question.
                process.kill()
                process.wait()
                if isinstance(error, OSError | ValueError):
                    raise Outage("Great Expectations ended before it gave a verdict.") from None
                raise
        return validations


def _serve() -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    # The first check waits for this import, of which these two lines save a third.
    sys.modules.update(dict.fromkeys(UNUSED_BACKENDS))  # type: ignore[arg-type]
    gc.disable()
    import pandas as pd

    definition = _batch_definition()
    gc.freeze()
    gc.enable()
    for line in sys.stdin:
        frame, expectations = json.loads(line)
        batch = definition.get_batch(batch_parameters={"dataframe": pd.DataFrame(frame)})
        print(json.dumps([_validate(batch, it) for it in expectations]), file=answers, flush=True)


def _batch_definition() -> Any:
    import great_expectations as gx
    from great_expectations.data_context.types import base

    config = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=base.ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    context = gx.get_context(mode="ephemeral", project_config=config)
    asset = context.data_sources.add_pandas("measured").add_dataframe_asset("measured")
    return asset.add_batch_definition_whole_dataframe("measured")


def _validate(batch: Any, expectation: dict[str, Any]) -> Validation:
    from great_expectations.core.expectation_suite import ExpectationSuite

    try:
        suite = ExpectationSuite(name="one", expectations=[expectation])
        (found,) = batch.validate(suite, result_format="COMPLETE").results
    except Exception as error:
        return Validation(success=False, rows=[], observed="", error=str(error))
    faults = [found.exception_info, *found.exception_info.values()]
    said = (fault.get("exception_message") for fault in faults if hasattr(fault, "get"))
    return Validation(
        success=bool(found.success),
        rows=list(map(int, found.result.get("unexpected_index_list") or ())),
        observed=str(found.result.get("observed_value", "")),
        error=next(filter(None, said), ""),
    )


ENGINE = Engine()

if __name__ == "__main__":
    with suppress(BrokenPipeError):
        _serve()
    os._exit(0)
