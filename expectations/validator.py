"""Great Expectations, in a process of its own.

It takes seconds to import, which would hold up the threads that talk to the model, and it gives
wrong verdicts when it is shared between threads. The process ends with its input, so it cannot
outlive the one that started it.
"""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from tthe.errors import Outage

Facts = Sequence[Mapping[str, Any]]


class Validator:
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

    def unexpected(self, facts: Facts, columns: Sequence[str]) -> dict[str, list[int] | None]:
        """By column: the rows where it is not null, or None if the check passes."""
        with self._turn:
            process = self.start()
            assert process.stdin and process.stdout
            try:
                process.stdin.write(json.dumps([facts, columns]).encode() + b"\n")
                process.stdin.flush()
                verdicts: dict[str, list[int] | None] = json.loads(process.stdout.readline())
            except BaseException as error:
                # Its answer would be taken for that to the next question.
                process.kill()
                process.wait()
                if isinstance(error, OSError | ValueError):
                    raise Outage("Great Expectations ended before it gave a verdict.") from None
                raise
        return verdicts


def _serve() -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    os.nice(5)
    definition = _definition()
    for line in sys.stdin:
        print(json.dumps(_validate(definition, *json.loads(line))), file=answers, flush=True)


def _definition() -> Any:
    import great_expectations as gx
    from great_expectations.data_context.types import base

    config = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=base.ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    context = gx.get_context(mode="ephemeral", project_config=config)
    asset = context.data_sources.add_pandas("facts").add_dataframe_asset("facts")
    return asset.add_batch_definition_whole_dataframe("facts")


def _validate(definition: Any, facts: Facts, columns: list[str]) -> dict[str, list[int] | None]:
    import pandas as pd
    from great_expectations.core.expectation_suite import ExpectationSuite
    from great_expectations.expectations.core import expect_column_values_to_be_null as null
    from great_expectations.expectations.core import expect_table_row_count_to_be_between as count

    frame = pd.DataFrame(facts, columns=columns, dtype=object)
    expectations = [
        # An empty table would pass every check on values.
        count.ExpectTableRowCountToBeBetween(min_value=1),
        *(null.ExpectColumnValuesToBeNull(column=column) for column in columns),
    ]
    batch = definition.get_batch(batch_parameters={"dataframe": frame})
    suite = ExpectationSuite(name="checks", expectations=expectations)
    results = batch.validate(suite, result_format="COMPLETE").results
    by_column = {result.expectation_config.kwargs.get("column"): result for result in results}
    has_rows = by_column.pop(None).success
    return {
        column: None if has_rows and it.success else it.result.get("unexpected_index_list", [])
        for column, it in by_column.items()
    }


VALIDATOR = Validator()

if __name__ == "__main__":
    with suppress(BrokenPipeError):
        _serve()
    os._exit(0)
