"""What was found by trying a patch, and the signals that follow from it."""

from collections.abc import Sequence

from pydantic import BaseModel

from tthe.domains.evidence import FAILED, Outcome, Signal
from tthe.domains.repository.answers import Answer
from tthe.domains.repository.checkout import Result
from tthe.domains.repository.solving import NO_PATCH, REPRODUCTION
from tthe.util.values import Json, digest, head_and_tail


class Regressions(BaseModel):
    command: str
    passed_before: int
    broken: int
    names: list[str]
    """The first of the broken tests."""
    output: str = ""
    """Why nothing passed before the patch, or nothing after it."""


class Report(BaseModel):
    refusal: str | None = None
    """Why the patch does not apply."""
    effect: str = ""
    """Equal for patches that leave the same code."""
    files: list[str] = []
    added_tests: list[str] = []
    altered_tests: list[str] = []
    regressions: Regressions | None = None
    before: Result | None = None
    after: Result | None = None


def no_patch(answer: Answer) -> Outcome:
    reason = next((note for note in answer.notes if note.startswith(NO_PATCH)), "No patch.")
    return Outcome(key=FAILED, shown=reason[:200])


def outcome_of(report: Report) -> Outcome:
    data = report.model_dump()
    if report.refusal:
        return Outcome(key=FAILED, shown=f"The patch does not apply: {report.refusal}", data=data)
    broken = report.regressions.names if report.regressions else []
    shown = f"Changes {', '.join(report.files)}. {_existing_tests(report.regressions).detail}"
    return Outcome(key=digest(report.effect, broken), shown=shown, data=data)


def signals_of(outcome: Outcome) -> list[Signal]:
    if outcome.data is None:
        return [Signal(name="has_patch", passed=False, detail=outcome.shown)]
    report = Report.model_validate(outcome.data)
    signals = [
        Signal(name="has_patch", passed=True),
        Signal(name="applies", passed=not report.refusal, detail=report.refusal or ""),
    ]
    if report.refusal:
        return signals
    return [*signals, _existing_tests(report.regressions), _edits(report), _reproduction(report)]


def _existing_tests(found: Regressions | None) -> Signal:
    passed = None
    if found is None:
        detail = "No existing test file seems to bear on the changed files."
    elif not found.passed_before:
        detail = f"Even without the patch, no test passes in `{found.command}`. {found.output}"
    else:
        passed = not found.broken
        detail = f"It breaks {found.broken} of {found.passed_before} tests in `{found.command}`."
        detail += f" {found.output or '; '.join(found.names)}"
    return Signal(name="existing_tests", passed=passed, detail=detail.strip())


def _edits(report: Report) -> Signal:
    kinds = {"Rewrites or configures": report.altered_tests, "Only adds to": report.added_tests}
    detail = " ".join(f"{verb} {', '.join(paths)}." for verb, paths in kinds.items() if paths)
    return Signal(name="tests_left_intact", passed=not report.altered_tests, detail=detail)


def _reproduction(report: Report) -> Signal:
    before, after = report.before, report.after
    if before is None or after is None:
        return Signal(name="reproduction", passed=None, detail=f"There was no {REPRODUCTION}.")
    detail = f"Exit code {before.exit_code} before the patch and {after.exit_code} after it."
    if after.exit_code:
        detail += f" {after.error or head_and_tail(after.output, 600)}"
    passed = before.exit_code != 0 and after.exit_code == 0
    return Signal(name="reproduction", passed=passed, detail=detail.strip())


def command_health(events: Sequence[Json]) -> Signal:
    """A command that exits with an error is part of the work. One that is cut off is not."""
    results = [event["result"] for event in events if event["kind"] == "tool"]
    errors = [result["error"] for result in results if result.get("error")]
    failed = sum(bool(result.get("exit_code")) for result in results)
    detail = f"Commands: {len(results)}; with a non-zero exit code: {failed}."
    return Signal(
        name="commands",
        passed=bool(results) and not errors,
        detail=" ".join([detail, *dict.fromkeys(errors)])[:600],
    )
