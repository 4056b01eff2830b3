"""The grader interface: a domain's half that knows about gold."""

from tthe.domains.base import Domain
from tthe.models.types import Model
from tthe.tasks.types import Record, Task
from tthe.util.values import Json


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

    def reference(self, task: Task, label: Json) -> str | None:
        """The gold as an answer, where there is one."""
        return str(label)

    def fault(self, task: Task, label: Json) -> str | None:
        """Why this label is unusable, or None. A task with broken gold is left out of scores."""
        reference = self.reference(task, label)
        if reference is not None and self.grade(task, reference, label) < 1:
            return "the reference answer fails its own grader"
        return None
