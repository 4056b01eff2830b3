"""A suite of expectations, with the function that measures a batch for it, as asset checks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import dagster as dg

from tthe.assets.metadata import as_table
from tthe.assets.partitions import PARTITIONS
from tthe.expectations.engine import Frame
from tthe.expectations.suites import Finding, built_in, read_suite
from tthe.runs.session import Session

PROBLEMS_SHOWN = 50
OWN = "your_suite"


@dataclass(frozen=True)
class Checks:
    suite: str
    measure: Callable[[Session, int], Frame]

    def specs(self, asset: str) -> list[dg.AssetCheckSpec]:
        return [
            _spec(
                asset,
                name,
                " ".join(it.description or "" for it in expectations),
                blocking=any(it.severity == "critical" for it in expectations),
            )
            for name, expectations in built_in(self.suite).checks.items()
        ]

    def findings(self, session: Session, batch: int) -> list[Finding]:
        return built_in(self.suite).validate_frame(self.measure(session, batch))


@dataclass(frozen=True)
class OwnChecks:
    """Check names are fixed when Dagster loads the code, so a user's suite is one check."""

    measure: Callable[[Session, int], Frame]

    def specs(self, asset: str) -> list[dg.AssetCheckSpec]:
        return [_spec(asset, OWN, "The suite that `checks.commit` names, if any.", blocking=True)]

    def findings(self, session: Session, batch: int) -> list[Finding]:
        path = session.experiment.checks.commit
        found = read_suite(path).validate_frame(self.measure(session, batch)) if path else []
        problems = [problem for finding in found for problem in finding.problems]
        return [Finding(OWN, not problems, any(it.blocking for it in found), problems)]


def _spec(asset: str, name: str, description: str, blocking: bool) -> dg.AssetCheckSpec:
    return dg.AssetCheckSpec(
        name, asset=asset, description=description, blocking=blocking, partitions_def=PARTITIONS
    )


def outcome(asset: dg.AssetKey, finding: Finding) -> dict[str, Any]:
    """The arguments that `AssetCheckResult` and `AssetCheckEvaluation` share."""
    warns = not (finding.passed or finding.blocking)
    return {
        "asset_key": asset,
        "check_name": finding.name,
        "passed": finding.passed,
        "severity": dg.AssetCheckSeverity.WARN if warns else dg.AssetCheckSeverity.ERROR,
        "metadata": _listed(finding.problems),
    }


def _listed(problems: Sequence[str]) -> dict[str, Any]:
    rows = [{"problem": problem} for problem in problems[:PROBLEMS_SHOWN]]
    return {"failing": len(problems), "which": as_table(rows)} if problems else {}
