"""The grader interface: a domain's half that knows about gold."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tthe.domains.base import Domain
from tthe.domains.evidence import Signal
from tthe.models.types import Model
from tthe.tasks.types import Record, Task
from tthe.util.values import Json


class Marks(NamedTuple):
    scores: Sequence[float | None]
    data: str = ""
    """Names the data that they are of."""


class Grader:
    """By default an answer is right when its text equals `gold`, case and spacing aside."""

    def __init__(self, domain: Domain, model: Model) -> None:
        """`model` has the grader's own cache and budget. Call it with the role `grader`."""
        self.domain = domain
        self.model = model

    def label(self, record: Record) -> Json | None:
        """The gold in a chosen record, as JSON, or None where it has none."""
        gold = record.values.get("gold")
        return None if gold is None or not str(gold).strip() else gold

    def grade(self, task: Task, answer: str, label: Json) -> float:
        """A score from 0 to 1 for an answer that is not blank. Called from many threads."""
        return float(answer.casefold().split() == str(label).casefold().split())

    def parts(self, task: Task, answer: str, label: Json) -> Mapping[str, float]:
        """Named scores beside the grade, such as one for each field. It must call no model."""
        return {}

    def reference(self, task: Task, label: Json) -> str | None:
        """The gold as an answer, where there is one."""
        return str(label)

    def fault(self, task: Task, label: Json) -> str | None:
        """Why this label is unusable, or None. A task with broken gold is left out of scores."""
        reference = self.reference(task, label)
        if reference is not None and self.grade(task, reference, label) < 1:
            return "the reference answer fails its own grader"
        return None

    def doubt(self, signals: Sequence[Signal]) -> str | None:
        """Why a usable label may be mistaken, given the signals on its reference answer."""
        return None

    # Only for grades that depend on data that can change, such as a database

    def data(self, tasks: Sequence[Task]) -> Mapping[str, str]:
        """By task id, a name for its data as that is now. Grades hold while it stays the same."""
        return {}

    def grade_together(self, task: Task, answers: Sequence[str], label: Json) -> Marks:
        """Grades all answers to a task that has `data` on one state of it."""
        scores = [self.grade(task, answer, label) for answer in answers]
        return Marks(scores, self.data([task])[task.id])
