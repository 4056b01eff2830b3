"""The gates that a child must pass to replace its parent."""

from collections.abc import Mapping
from dataclasses import dataclass, fields

from tthe.expectations.suites import Finding, built_in, read_suite
from tthe.experiment.checks import CheckSettings


@dataclass(frozen=True, kw_only=True)
class Measurements:
    """One candidate. None means not measured, and no expectation on that column applies."""

    source: str | None = None
    """Its code and notes."""
    lines: int | None = None
    characters: int | None = None
    """Of the longest file that its proposer wrote."""
    spare_lines: int | None = None
    """How many more `search.added_lines` allows."""
    notes_characters: int | None = None
    """Where the notes grew."""
    compiles: bool | None = None
    has_solve: bool | None = None
    named_task_ids: int | None = None
    copied_task_words: int | None = None
    """The longest run of a task's words that it holds, and its parent does not."""
    whole_task_words: int | None = None
    """The same, of tasks that it holds whole."""
    copied_answer_words: int | None = None
    whole_answer_words: int | None = None

    changed: bool | None = None
    """Whether any call or answer differs from its parent's."""
    tasks: int | None = None
    """How many it was run on."""
    new_load_failures: int | None = None
    """Tasks on which it did not load, and its parent did. The next two count likewise."""
    new_bad_contracts: int | None = None
    new_timeouts: int | None = None
    failures: int | None = None
    parent_failures: int | None = None
    tokens_per_answer: float | None = None
    parent_tokens_per_answer: float | None = None


COLUMNS = [field.name for field in fields(Measurements)]


def gate_candidate(
    settings: CheckSettings, measured: Measurements, notes: Mapping[str, str] | None = None
) -> list[Finding]:
    """The candidate is out if any finding is `blocking`. `notes` explain the values, by column."""
    row = {column: value for column, value in vars(measured).items() if value is not None}
    unmeasured = [column for column in COLUMNS if column not in row]
    row |= {f"{column}_note": note for column, note in (notes or {}).items()}
    own = [read_suite(settings.candidate)] if settings.candidate else []
    suites = [built_in("candidate"), *own]
    return [finding for suite in suites for finding in suite.validate_frame([row], unmeasured)]
