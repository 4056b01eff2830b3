"""What all assets share: each runs one step, shows what it wrote, and then checks it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import dagster as dg

from tthe.assets.blocks import note_block
from tthe.assets.checks import Checks, OwnChecks, outcome
from tthe.assets.metadata import link_to
from tthe.assets.partitions import PARTITIONS, parse_key
from tthe.assets.work import Work, cause_first
from tthe.errors import CheckFailed
from tthe.evolution.steps import Step
from tthe.expectations.suites import Finding
from tthe.runs.session import Session
from tthe.runs.tables import COMMITS
from tthe.store.store import GOLD_AREA, Partition
from tthe.store.tables import Table

Metadata = Mapping[str, Any]
Describe = Callable[[Partition], Metadata]
Group = Literal["evolution", "measurement", "study"]


@dataclass(frozen=True, eq=False)
class Stage:
    describe: Describe
    """It names the asset, and gives its description and metadata."""
    step: Step | None
    table: Table[Any] | None
    group: Group
    after: Sequence["Stage"]
    checks: Sequence[Checks | OwnChecks]
    checks_first: bool
    """The checks then decide whether the step runs."""

    @property
    def name(self) -> str:
        return self.describe.__name__

    @property
    def key(self) -> dg.AssetKey:
        return dg.AssetKey(self.name)

    @property
    def reads_gold(self) -> bool:
        return self.table is not None and self.table.area == GOLD_AREA

    @cached_property
    def upstream(self) -> list["Stage"]:
        return list(dict.fromkeys(s for dep in self.after for s in (*dep.upstream, dep)))

    @cached_property
    def asset(self) -> dg.AssetsDefinition:
        spec = dg.AssetSpec(
            self.key,
            description=self.describe.__doc__,
            group_name=self.group,
            deps=[stage.key for stage in self.after],
            partitions_def=PARTITIONS,
            skippable=True,
        )

        @dg.multi_asset(
            name=self.name,
            specs=[spec],
            check_specs=[spec for checks in self.checks for spec in checks.specs(self.name)],
            can_subset=True,
            required_resource_keys={"work"},
            # Of the steps that are ready, those that lead to the commit go first.
            op_tags={"dagster/priority": int(self.group == "evolution")},
        )
        def materialize(context: dg.AssetExecutionContext):  # type: ignore[no-untyped-def]
            work: Work = context.resources.work
            # Dagster goes on with what does not depend on a failed step, and would fail again.
            if work.stop:
                return
            events: list[Any] = []
            with cause_first():
                try:
                    with work.aside():
                        for event in self._events(context, work):
                            events.append(event)
                except Exception as error:
                    work.fail(error, self.reads_gold)
                    yield from events
                    raise
            yield from events

        return materialize

    def _events(self, context: dg.AssetExecutionContext, work: Work) -> Iterator[Any]:
        session, (_, batch) = work.session, parse_key(context.partition_key)
        partition = session.partition(batch)
        # Dagster blocks only within one run, and the UI can launch an asset on its own.
        for stage in self.upstream if self.group == "evolution" else ():
            if stage.name not in work.passed:
                stage._require(work, partition, stage._findings(session, batch))
        findings = self._findings(session, batch) if self.checks_first else None
        if self.key in context.selected_asset_keys and not any(f.blocking for f in findings or ()):
            if self.step:
                self.step(session, batch)
            if self.table is COMMITS:
                work.on_commit()
            yield self._result(partition)
        findings = findings or self._findings(session, batch)
        for finding in findings:
            if dg.AssetCheckKey(self.key, finding.name) in context.selected_asset_check_keys:
                yield dg.AssetCheckResult(**outcome(self.key, finding))
            else:
                # Our jobs plan no checks, so that a run that stops early leaves later ones grey.
                yield dg.AssetCheckEvaluation(
                    **outcome(self.key, finding), partition=context.partition_key
                )
            if finding.problems and not finding.blocking:
                work.warn(f"Check {finding.name}: {finding.detail}.")
        self._require(work, partition, findings)

    def _findings(self, session: Session, batch: int) -> list[Finding]:
        return [finding for checks in self.checks for finding in checks.findings(session, batch)]

    def _require(self, work: Work, partition: Partition, findings: Sequence[Finding]) -> None:
        failed = " ".join(f"{it.name} failed: {it.detail}." for it in findings if it.blocking)
        if self.checks and self.reads_gold:
            note_block(partition, failed)
        if failed:
            raise CheckFailed(f"Batch {partition.batch} of `{partition.experiment}`: {failed}")
        work.passed.add(self.name)

    def metadata(self, partition: Partition) -> Metadata:
        sources = {f"from {stage.name}": link_to(stage.name, partition) for stage in self.after}
        metadata = {**self.describe(partition), **sources}
        if self.table:
            place = partition.revisions(self.table).locate(partition.file(self.table) or "")
            metadata["file"] = dg.MetadataValue.path(place)
        return metadata

    def _result(self, partition: Partition) -> dg.MaterializeResult[Any]:
        file = partition.file(self.table) if self.table else None
        version = dg.DataVersion(file.partition("-")[2].partition(".")[0]) if file else None
        metadata = self.metadata(partition)
        return dg.MaterializeResult(asset_key=self.key, metadata=metadata, data_version=version)


def stage(
    step: Step | None,
    table: Table[Any] | None,
    group: Group,
    after: Sequence[Stage] = (),
    checks: Sequence[Checks | OwnChecks] = (),
    checks_first: bool = False,
) -> Callable[[Describe], Stage]:
    return lambda describe: Stage(describe, step, table, group, after, checks, checks_first)
