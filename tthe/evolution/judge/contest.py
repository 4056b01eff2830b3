"""What a judge is given, and how beliefs about answers add up to a choice."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tthe.evolution.candidates import Entry, is_disputed
from tthe.runs.rows import BestAnswer, Ruling, Standing
from tthe.tasks.types import Task

PLACES = 9
"""Sums of beliefs are rounded, so that the order of adding cannot break a tie."""


@dataclass(frozen=True)
class Contest:
    tasks: Sequence[Task]
    entries: Sequence[Entry]
    incumbent: Entry | None
    """Stays where the judge fails. In the pool, it also stays unless another clearly leads."""
    place: str

    @property
    def disputed(self) -> list[Task]:
        return [task for task in self.tasks if is_disputed(task, self.entries)]

    @property
    def fallback(self) -> Entry:
        return self.incumbent or min(self.entries, key=thrift)

    def standings(self, tally: "Tally | None" = None) -> list[Standing]:
        return [
            Standing(
                name=e.name, harness=e.harness, score=tally and tally.score(e), tokens=e.tokens
            )
            for e in self.entries
        ]


def thrift(entry: Entry) -> tuple[int, tuple[str, ...], str, str]:
    """Among equals the cheaper wins. A name decides only between entries that do the same."""
    return entry.tokens, entry.outcomes, entry.harness, entry.name


class Tally:
    def __init__(self, rulings: Sequence[Ruling]) -> None:
        self._beliefs: Mapping[str, Mapping[str, float]] = {
            ruling.task_id: {item.outcome: item.belief for item in ruling.beliefs}
            for ruling in rulings
            if not ruling.failure
        }

    def belief(self, entry: Entry, task_id: str) -> float:
        """0 on an undisputed task, which adds the same to everyone."""
        return self._beliefs.get(task_id, {}).get(entry.outcome(task_id), 0.0)

    def score(self, entry: Entry) -> float:
        return round(sum(self.belief(entry, task_id) for task_id in entry.attempts), PLACES)

    def lead(self, entry: Entry, rival: Entry) -> float:
        return round(self.score(entry) - self.score(rival), PLACES)

    def leaders(self, entries: Sequence[Entry]) -> list[Entry]:
        top = max(map(self.score, entries))
        return sorted((entry for entry in entries if self.score(entry) == top), key=thrift)

    def choose(self, contest: Contest, margin: float) -> Entry:
        leader, incumbent = self.leaders(contest.entries)[0], contest.incumbent
        if incumbent and incumbent in contest.entries:
            return leader if is_clear(self.lead(leader, incumbent), margin) else incumbent
        return leader

    def decisive_tasks(self, contest: Contest, margin: float) -> list[str]:
        """The one or two tasks without whose rulings the choice would change, if there are such."""
        chosen = self.choose(contest, margin)

        def standing(entry: Entry) -> float:
            return self.score(entry) + margin * (entry is contest.incumbent)

        rivals = [entry for entry in contest.entries if entry.outcomes != chosen.outcomes]
        if not rivals:
            return []
        rival = min(rivals, key=lambda entry: (-standing(entry), thrift(entry)))
        gaps = {t: self.belief(chosen, t) - self.belief(rival, t) for t in self._beliefs}
        widest = sorted((t for t in gaps if gaps[t] > 0), key=lambda t: -gaps[t])
        lead = standing(chosen) - standing(rival)
        for count in (1, 2):
            if round(lead - sum(gaps[t] for t in widest[:count]), PLACES) <= 0:
                return widest[:count]
        return []

    def best_answers(self, contest: Contest, winner: Entry) -> list[BestAnswer]:
        """The best-ruled answer to each task; where beliefs are level, the winner's."""
        ranked = [winner, *sorted(contest.entries, key=thrift)]

        def best(task_id: str) -> BestAnswer:
            entry = max(ranked, key=lambda entry: self.belief(entry, task_id))
            return BestAnswer(task_id=task_id, candidate=entry.name, answer=entry.answer(task_id))

        return [best(task.id) for task in contest.tasks]


def is_clear(lead: float, margin: float) -> bool:
    return lead > 0 and lead >= margin
