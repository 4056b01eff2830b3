"""Named checks over one table of facts, validated by Great Expectations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from tthe.expectations.validator import VALIDATOR, Facts

__all__ = ["Check", "Facts", "Result", "Suite"]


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
        unexpected = VALIDATOR.unexpected(facts, [check.name for check in self.checks])
        results = []
        for check in self.checks:
            rows = [facts[index] for index in unexpected[check.name] or ()]
            offenders = {str(row["subject"]): str(row[check.name]) for row in rows}
            results.append(Result(check, unexpected[check.name] is None, offenders))
        return results
