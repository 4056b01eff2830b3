"""What all stages share: the partitions, running a step, and reporting its checks."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import dagster as dg

from tthe.assets.metadata import as_table
from tthe.assets.partitions import PARTITIONS, parse_key
from tthe.errors import CheckFailed
from tthe.evolution.ahead import run_once
from tthe.evolution.steps import Step
from tthe.expectations.suite import Facts, Result, Suite
from tthe.runs.registration import stream_of
from tthe.runs.session import Session
from tthe.store.store import Partition
from tthe.store.tables import Table

Metadata = Mapping[str, Any]
Describe = Callable[[Partition], Metadata]
OFFENDERS_SHOWN = 50


@dataclass(frozen=True)
class Checks:
    suite: Suite
    facts: Callable[[Session, int], Facts]
    first: bool = False
    """Run before the step, which is then left out if one fails."""

    def results(self, session: Session, batch: int) -> list[Result]:
        return self.suite.validate(self.facts(session, batch))


def stage(
    step: Step,
    table: Table[Any],
    group: str,
    deps: Sequence[dg.AssetsDefinition] = (),
    checks: Checks | None = None,
) -> Callable[[Describe], dg.AssetsDefinition]:
    """An asset that runs `step`, named and described by the function that gives its metadata."""

    def define(describe: Describe) -> dg.AssetsDefinition:
        name = describe.__name__

        @dg.asset(
            name=name,
            description=describe.__doc__,
            group_name=group,
            deps=deps,
            partitions_def=PARTITIONS,
            check_specs=_specs(name, checks),
            required_resource_keys={"session", "failures"},
            output_required=False,
        )
        def materialize(context: dg.AssetExecutionContext):  # type: ignore[no-untyped-def]
            session, (_, batch) = context.resources.session, parse_key(context.partition_key)
            # Experiments share one set of batch keys, and some have fewer batches than others.
            if batch >= len(stream_of(session)):
                context.log.info(f"`{session.experiment.name}` has no batch {batch}.")
                return
            try:
                yield from _events(session, batch, step, table, describe, checks)
            except Exception as error:
                # Dagster keeps only an error's text, and the command line needs its exit code.
                context.resources.failures[name] = error
                raise

        return materialize

    return define


def _specs(asset: str, checks: Checks | None) -> list[dg.AssetCheckSpec]:
    return [
        dg.AssetCheckSpec(
            check.name,
            asset=asset,
            description=check.description,
            blocking=check.severity == "blocking",
            partitions_def=PARTITIONS,
        )
        for check in (checks.suite.checks if checks else ())
    ]


def _events(
    session: Session,
    batch: int,
    step: Step,
    table: Table[Any],
    describe: Describe,
    checks: Checks | None,
) -> Iterator[Any]:
    partition = session.partition(batch)
    results = checks.results(session, batch) if checks and checks.first else []
    if all(result.passed for result in results):
        run_once(session, step, batch)
        file = partition.file(table) or ""
        located = {"file": dg.MetadataValue.path(partition.revisions(table).locate(file))}
        yield dg.Output(
            None,
            metadata={**describe(partition), **located},
            data_version=dg.DataVersion(file.partition("-")[2].partition(".")[0]),
        )
        results = results or (checks.results(session, batch) if checks else [])
    yield from map(_check_result, results)
    for result in results:
        if result.check.severity == "blocking" and not result.passed:
            found = "; ".join(f"{subject}: {why}" for subject, why in result.offenders.items())
            raise CheckFailed(f"{result.check.name} failed. {found}")


def _check_result(result: Result) -> dg.AssetCheckResult:
    rows = [{"subject": s, "problem": why} for s, why in result.offenders.items()]
    warning = result.check.severity == "warning"
    return dg.AssetCheckResult(
        check_name=result.check.name,
        passed=result.passed,
        severity=dg.AssetCheckSeverity.WARN if warning else dg.AssetCheckSeverity.ERROR,
        metadata={"failing": len(rows), "which": as_table(rows[:OFFENDERS_SHOWN])} if rows else {},
    )
