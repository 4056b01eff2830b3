"""What two harnesses answered on the same tasks, and what the judge made of it."""

from functools import cached_property
from typing import Literal

from tthe.runs.rows import Case, Ruling, Solve, TaskRow
from tthe.store.tables import Row
from tthe.util.values import digest

Basis = Literal["unseen", "prequential", "seen"]
"""Which tasks: ones that shaped neither harness; each batch's, answered by its incoming harness
before that had seen them; or, for want of others, ones that a harness was shaped by."""
Preference = Literal["before", "after", "neither"]

CLEAR_LEAD = 0.2
"""Beliefs that lie closer together than this prefer neither answer."""


class Side(Solve):
    outcome: str | None = None
    """None where the answer was never carried out."""
    shown: str = ""
    belief: float | None = None


class Pair(Row):
    task: TaskRow
    before: Side
    after: Side
    reason: str = ""
    transcripts: list[str] = []

    @property
    def changed(self) -> bool:
        """Whether the outcome did. An answer in other words that does the same has not."""
        if self.before.outcome is None or self.after.outcome is None:
            return self.before.answer != self.after.answer
        return self.before.outcome != self.after.outcome

    @property
    def lead(self) -> float | None:
        """How much likelier the judge finds `after` to be right. None where it has not ruled."""
        if not self.changed:
            return 0.0
        if self.before.belief is None or self.after.belief is None:
            return None
        return round(self.after.belief - self.before.belief, 9)

    @property
    def doubt(self) -> float:
        """The variance that the judge's own beliefs give the lead: 0.5 where it has no idea."""
        beliefs = [0.5 if s.belief is None else s.belief for s in (self.before, self.after)]
        return sum(belief * (1 - belief) for belief in beliefs)

    @property
    def preferred(self) -> Preference:
        lead = self.lead or 0
        return "neither" if abs(lead) < CLEAR_LEAD else "after" if lead > 0 else "before"

    @cached_property
    def key(self) -> str:
        """Of the task and its two answers, whichever harness gave which.

        It starts with a letter, so that no spreadsheet takes it for a number.
        """
        return (
            "k" + digest(self.task.task_hash, sorted([self.before.answer, self.after.answer]))[:15]
        )

    def with_ruling(self, ruling: Ruling) -> "Pair":
        """Unless the ruling covers both answers, neither gets a belief."""
        before, after = (_believed(side, ruling) for side in (self.before, self.after))
        if before is None or after is None:
            failure = f"The judge failed: {ruling.failure}" if ruling.failure else ""
            return self.model_copy(update={"reason": failure})
        update = {"reason": ruling.reason, "transcripts": ruling.transcripts}
        return self.model_copy(update={**update, "before": before, "after": after})


class Comparison(Row):
    before: str
    after: str
    """On the prequential basis, its earlier forms gave some of the answers."""
    basis: Basis
    pairs: list[Pair]
    commits: int = 0
    """How many batches had a commit at the time."""
    tasks_file: str | None = None
    """As the user named it, where the tasks are not the experiment's own."""

    @property
    def changed(self) -> list[Pair]:
        return [pair for pair in self.pairs if pair.changed]


def _believed(side: Side, ruling: Ruling) -> Side | None:
    """A case has a belief for each answer, and a verdict's ruling one for each outcome."""
    beliefs = [] if ruling.failure and not isinstance(ruling, Case) else ruling.beliefs
    alike = [item for item in beliefs if item.answer == side.answer]
    alike += [item for item in beliefs if item.outcome == side.outcome]
    if not alike:
        return None
    update = {"outcome": alike[0].outcome, "shown": alike[0].shown or side.shown}
    return side.model_copy(update={**update, "belief": alike[0].belief})
