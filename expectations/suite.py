"""Named checks over one table of facts, validated by Great Expectations."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

Facts = Sequence[Mapping[str, Any]]

# Great Expectations gives wrong verdicts when it is shared between threads.
_turn = threading.Lock()


@dataclass(frozen=True)
class Check:
    name: str
    description: str
    severity: Literal["blocking", "warning"]


@dataclass(frozen=True)
class Result:
    check: Check
    passed: bool
    offenders: dict[str, str]
    """What failed, and why."""


@dataclass(frozen=True)
class Suite:
    """Each row of facts has a `subject`, and under each check's name what is wrong, or None."""

    checks: Sequence[Check]

    def validate(self, facts: Facts) -> list[Result]:
        with _turn:
            outcomes = self._run(facts)
        results = []
        has_rows = next(o.success for o in outcomes if "column" not in o.expectation_config.kwargs)
        by_column = {o.expectation_config.kwargs.get("column"): o for o in outcomes}
        for check in self.checks:
            outcome = by_column[check.name]
            rows = [facts[index] for index in outcome.result.get("unexpected_index_list", ())]
            offenders = {str(row["subject"]): str(row[check.name]) for row in rows}
            results.append(Result(check, bool(has_rows and outcome.success), offenders))
        return results

    def _run(self, facts: Facts) -> Sequence[Any]:
        import great_expectations as gx
        import pandas as pd
        from great_expectations.expectations import core

        frame = pd.DataFrame(
            facts, columns=["subject", *(c.name for c in self.checks)], dtype=object
        )
        batch = _definition().get_batch(batch_parameters={"dataframe": frame})
        expectations = [
            # An empty table would pass every check on values.
            core.ExpectTableRowCountToBeBetween(min_value=1),
            *(core.ExpectColumnValuesToBeNull(column=c.name) for c in self.checks),
        ]
        suite = gx.ExpectationSuite(name="checks", expectations=expectations)
        return list(batch.validate(suite, result_format="COMPLETE").results)


@cache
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
