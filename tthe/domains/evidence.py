"""What a domain can say about an answer without labels."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel, ConfigDict

from tthe.util.tools import ToolError
from tthe.util.values import Json

FAILED = "failed"
"""The outcome of every answer that is missing or is sure to be wrong, such as an SQL error."""

RETRIEVED = "retrieved"
"""The signal whose detail is what a solve looked up. Judges are shown it whole."""


class Outcome(BaseModel):
    """What an answer does when it is carried out."""

    model_config = ConfigDict(frozen=True)

    key: str
    """Two answers have the same outcome when their keys are equal."""
    shown: str = ""
    """A short account for agents. It holds no time, temporary path or comment of the answer's."""
    data: Json = None
    """Whatever the domain's `signals` and `difference` need later. It is stored, so bound it."""


class Signal(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    passed: bool | None
    """None: it cannot be checked for this answer, which is not a failure."""
    detail: str = ""


def numbered(answers: Sequence[str], number: int) -> str:
    """One of the answers that a probe's caller was shown, counted from 1."""
    if not 1 <= number <= len(answers):
        raise ToolError(f"There is no answer {number}: {len(answers)} were shown.")
    return answers[number - 1]


@dataclass(frozen=True)
class Option:
    """One of the distinct outcomes on a task, with an answer that has it."""

    answer: str
    outcome: Outcome
    signals: Sequence[Signal]
    support: float = 0.0
    """The share of independent candidates that reached it. No model is shown this."""
