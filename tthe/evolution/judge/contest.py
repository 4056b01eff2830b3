"""What a judge is given, and how beliefs about answers add up to a choice."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tthe.evolution.candidates import Candidate, is_disputed
from tthe.runs.rows import BestAnswer, CandidateScore, Ruling
from tthe.tasks.types import Task

PLACES = 9
"""Sums of beliefs are rounded, so that the order of adding cannot break a tie."""


@dataclass(frozen=True)
class Contest:
    tasks: Sequence[Task]
    candidates: Sequence[Candidate]
    incumbent: Candidate | None
    """Stays where the judge fails. In the pool, it also stays unless another clearly leads."""
    place: str

    @property
    def disputed(self) -> list[Task]:
        return [task for task in self.tasks if is_disputed(task, self.candidates)]

    @property
    def fallback(self) -> Candidate:
        return self.incumbent or min(self.candidates, key=thrift)

    def standings(self, tally: "Tally | None" = None) -> list[CandidateScore]:
        return [
            CandidateScore(
                name=e.name, harness=e.harness, score=tally and tally.score(e), tokens=e.tokens
            )
            for e in self.candidates
        ]


def thrift(candidate: Candidate) -> tuple[int, tuple[str, ...], str, str]:
    """Among equals the cheaper wins. A name decides only between candidates that do the same."""
    return candidate.tokens, candidate.outcomes, candidate.harness, candidate.name


class Tally:
    def __init__(self, rulings: Sequence[Ruling]) -> None:
        self._beliefs: Mapping[str, Mapping[str, float]] = {
            ruling.task_id: {item.outcome: item.belief for item in ruling.beliefs}
            for ruling in rulings
            if not ruling.failure
        }

    def belief(self, candidate: Candidate, task_id: str) -> float:
        """0 on an undisputed task, which adds the same to everyone."""
        return self._beliefs.get(task_id, {}).get(candidate.outcome(task_id), 0.0)

    def score(self, candidate: Candidate) -> float:
        return round(sum(self.belief(candidate, task_id) for task_id in candidate.attempts), PLACES)

    def lead(self, candidate: Candidate, rival: Candidate) -> float:
        return round(self.score(candidate) - self.score(rival), PLACES)

    def leaders(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        top = max(map(self.score, candidates))
        return sorted(
            (candidate for candidate in candidates if self.score(candidate) == top), key=thrift
        )

    def choose(self, contest: Contest, margin: float) -> Candidate:
        leader, incumbent = self.leaders(contest.candidates)[0], contest.incumbent
        if incumbent and incumbent in contest.candidates:
            return leader if is_clear(self.lead(leader, incumbent), margin) else incumbent
        return leader

    def decisive_tasks(self, contest: Contest, margin: float) -> list[str]:
        """The one or two tasks without whose rulings the choice would change, if there are such."""
        chosen = self.choose(contest, margin)

        def standing(candidate: Candidate) -> float:
            return self.score(candidate) + margin * (candidate is contest.incumbent)

        rivals = [
            candidate for candidate in contest.candidates if candidate.outcomes != chosen.outcomes
        ]
        if not rivals:
            return []
        rival = min(rivals, key=lambda candidate: (-standing(candidate), thrift(candidate)))
        gaps = {t: self.belief(chosen, t) - self.belief(rival, t) for t in self._beliefs}
        widest = sorted((t for t in gaps if gaps[t] > 0), key=lambda t: -gaps[t])
        lead = standing(chosen) - standing(rival)
        for count in (1, 2):
            if round(lead - sum(gaps[t] for t in widest[:count]), PLACES) <= 0:
                return widest[:count]
        return []

    def best_answers(self, contest: Contest, winner: Candidate) -> list[BestAnswer]:
        """The best-ruled answer to each task; where beliefs are level, the winner's."""
        ranked = [winner, *sorted(contest.candidates, key=thrift)]

        def best(task_id: str) -> BestAnswer:
            candidate = max(ranked, key=lambda candidate: self.belief(candidate, task_id))
            return BestAnswer(
                task_id=task_id, candidate=candidate.name, answer=candidate.answer(task_id)
            )

        return [best(task.id) for task in contest.tasks]


def is_clear(lead: float, margin: float) -> bool:
    return lead > 0 and lead >= margin
