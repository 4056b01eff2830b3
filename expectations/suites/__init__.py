"""Suites as Great Expectations saves them, in JSON or YAML: ours in this folder, and a user's."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import BaseModel, Field, ValidationError

from tthe.errors import BadInput
from tthe.expectations.engine import ENGINE, Frame, Validation
from tthe.util.text_files import read_text
from tthe.util.values import digest, head_and_tail

MOST_EXPECTATIONS = 200
MOST_REMEMBERED = 10_000
VALUE_CHARACTERS = 120

_remembered: dict[str, Validation] = {}
"""A validation takes 7 ms, and most candidates and batches measure the same."""


class Expectation(BaseModel):
    type: str
    arguments: Annotated[dict[str, Any], Field(alias="kwargs")] = {}
    description: str | None = None
    severity: Literal["critical", "warning", "info"] = "critical"
    meta: dict[str, Any] | None = None

    @property
    def check(self) -> str:
        """Expectations with the same `meta.check` make one check."""
        return str((self.meta or {}).get("check") or self.type)

    @cached_property
    def words(self) -> list[str]:
        """Every column that it reads is among them, in a row condition too."""
        return re.findall(r"\w+", json.dumps(self.arguments, default=str))

    def columns(self, known: Collection[str]) -> list[str]:
        return [word for word in dict.fromkeys(self.words) if word in known]


@dataclass(frozen=True)
class Finding:
    """What one check found."""

    name: str
    passed: bool
    blocking: bool
    """Whether an expectation of critical severity failed."""
    problems: Sequence[str] = ()

    @property
    def detail(self) -> str:
        more = f" and {len(self.problems) - 5} more" * (len(self.problems) > 5)
        return "; ".join(self.problems[:5]) + more


class Suite(BaseModel):
    name: str = ""
    expectations: list[Expectation] = Field(min_length=1, max_length=MOST_EXPECTATIONS)

    @property
    def checks(self) -> dict[str, list[Expectation]]:
        checks: dict[str, list[Expectation]] = {}
        for expectation in self.expectations:
            checks.setdefault(expectation.check, []).append(expectation)
        return checks

    def validate_frame(self, frame: Frame, unmeasured: Collection[str] = ()) -> list[Finding]:
        """A row's `subject` names it in a problem, and its `<column>_note` explains that value.

        An expectation on an `unmeasured` column is left out.
        """
        due = [it for it in self.expectations if not it.columns(unmeasured)]
        checks: dict[str, list[tuple[Expectation, Validation]]] = {}
        for expectation, found in zip(due, _validations(frame, due), strict=True):
            if found["error"]:
                why = head_and_tail(" ".join(found["error"].split()), 300)
                raise BadInput(f"The suite {self.name} cannot evaluate {expectation.type}: {why}")
            failures = checks.setdefault(expectation.check, [])
            failures += [] if found["success"] else [(expectation, found)]
        return [
            Finding(
                name,
                passed=not failures,
                blocking=any(it.severity == "critical" for it, _ in failures),
                problems=list(dict.fromkeys(p for it in failures for p in _problems(frame, *it))),
            )
            for name, failures in checks.items()
        ]


def _validations(frame: Frame, expectations: Sequence[Expectation]) -> list[Validation]:
    def key(expectation: Expectation) -> str:
        read = expectation.columns(frame[0]) if frame else []
        values = [[row[column] for column in read] for row in frame] if read else frame
        return digest(expectation.model_dump_json(), values)

    keys = list(map(key, expectations))
    known = {k: found for k in keys if (found := _remembered.get(k))}
    if new := {k: it for k, it in zip(keys, expectations, strict=True) if k not in known}:
        asked = [{"type": it.type, "kwargs": it.arguments} for it in new.values()]
        known |= zip(new, ENGINE.validate(frame, asked), strict=True)
        if len(_remembered) > MOST_REMEMBERED:
            _remembered.clear()
        _remembered.update(known)
    return [known[k] for k in keys]


def _problems(frame: Frame, expectation: Expectation, found: Validation) -> Iterator[str]:
    rule = (
        expectation.description
        or f"{expectation.type} {json.dumps(expectation.arguments, default=str)}"
    )
    rule = rule.rstrip(".")
    if not found["rows"]:
        yield f"{rule}, but it is {found['observed']}" if found["observed"] else rule
    for row in (frame[index] for index in found["rows"]):
        columns = expectation.columns(row)
        note = next(filter(None, (row.get(f"{column}_note") for column in columns)), None)
        values = ", ".join(
            f"{c} is {head_and_tail(str(row[c]), VALUE_CHARACTERS)}" for c in columns
        )
        subject = f"{row['subject']}: " if "subject" in row else ""
        yield subject + (note or f"{values} ({rule})")


def read_suite(path: Path) -> Suite:
    parse = json.loads if path.suffix.lower() == ".json" else yaml.safe_load
    try:
        suite = Suite.model_validate(parse(read_text(path)))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the file"
        raise BadInput(f"{path} is not a suite of expectations. {place}: {first['msg']}.") from None
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        raise BadInput(f"Cannot read the suite {path}: {' '.join(str(error).split())}") from None
    return suite.model_copy(update={"name": path.name})


@cache
def built_in(name: str) -> Suite:
    return read_suite(Path(__file__).with_name(f"{name}.yaml"))
