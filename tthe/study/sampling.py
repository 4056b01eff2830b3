"""Best-of-N on one harness: independent draws, and a choice among them that needs no label.

A matched control may spend on each batch what evolution spent there, and carries the difference
forward. A model that never varies gains nothing from it.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice
from statistics import fmean

from tthe.domains.evidence import FAILED, Option
from tthe.evolution.judge.adjudicator import adjudicate
from tthe.evolution.observe import Attempt, examine, observe_harness
from tthe.models.types import Usage
from tthe.runs.rows import Ruling
from tthe.runs.session import Session
from tthe.study.costs import Meter
from tthe.tasks.types import Task
from tthe.util.concurrency import gather

MOST_DRAWS = 1000
MOST_OPTIONS = 10
"""The judge sees the commonest outcomes: as many as a batch of the default search can have."""
GROWTH = 3
LEAST_COST = 1e-9
CAUTION = 0.6
"""Costs are known only afterwards, so each wave plans to use this share of what is left."""


@dataclass
class Draws:
    """One task's draws so far. The nth is draw n, so the first is the seed arm's own answer."""

    task: Task
    attempts: list[Attempt] = field(default_factory=list)
    rulings: list[Ruling] = field(default_factory=list)

    @property
    def usage(self) -> list[Usage]:
        solving = [usage for attempt in self.attempts for usage in attempt.solve.usage]
        return solving + [usage for ruling in self.rulings for usage in ruling.usage]

    @property
    def leaders(self) -> dict[str, Attempt]:
        """The first draw with each outcome, by falling votes. A failure is no vote."""
        votes = Counter(attempt.evidence.outcome for attempt in self.attempts)
        del votes[FAILED]
        first = {attempt.evidence.outcome: attempt for attempt in reversed(self.attempts)}
        return {outcome: first[outcome] for outcome, _ in votes.most_common(MOST_OPTIONS)}

    @property
    def beliefs(self) -> dict[str, float]:
        return {item.outcome: item.belief for r in self.rulings[-1:] for item in r.beliefs}

    @property
    def needs_ruling(self) -> bool:
        return len(self.leaders) > 1 and not self.leaders.keys() <= self.beliefs.keys()

    @property
    def best(self) -> Attempt:
        """Beliefs decide, then votes, then the earlier draw."""
        beliefs, leaders = self.beliefs, self.leaders.values()
        return max(leaders or self.attempts[:1], key=lambda a: beliefs.get(a.evidence.outcome, 0))


@dataclass(frozen=True)
class Sampler:
    session: Session
    harness: str
    judged: bool
    """False leaves the choice to the vote."""

    def by_executions(self, tasks: Sequence[Task], count: int) -> list[Draws]:
        everything = [Draws(task) for task in tasks]
        self._draw(everything, count * len(tasks))
        self._rule(self._disputes(everything))
        return everything

    def by_cost(self, tasks: Sequence[Task], allowance: float, meter: Meter) -> list[Draws]:
        """Spends `allowance` as nearly as it can, rulings included. Every task gets one draw."""
        everything = [Draws(task) for task in tasks]
        self._draw(everything, len(tasks))
        while True:
            left = allowance - sum(meter.cost(draws.usage) for draws in everything)
            disputes = self._disputes(everything)
            costs = [meter.cost(r.usage) for d in everything for r in d.rulings]
            ruling = max(LEAST_COST, fmean(costs or [0])) / CAUTION
            if disputes and not costs and left > 0:
                # One ruling shows how much must be set aside for the others.
                self._rule(disputes[:1])
            elif count := _next_wave(everything, left - ruling * len(disputes), meter):
                self._draw(everything, count)
            elif disputes and (count := min(round(left / ruling), GROWTH * len(costs))) > 0:
                self._rule(disputes[:count])
            elif count := _next_wave(everything, left, meter):
                self._draw(everything, count)
            else:
                return everything

    def _disputes(self, everything: Sequence[Draws]) -> list[Draws]:
        """Those with no ruling come before those that have gained an outcome since theirs."""
        disputes = [draws for draws in everything if self.judged and draws.needs_ruling]
        return sorted(disputes, key=lambda draws: len(draws.rulings))

    def _draw(self, everything: Sequence[Draws], count: int) -> None:
        """`count` more solves, dealt out so that no task is two draws ahead of another."""
        turns = islice(cycle(sorted(everything, key=lambda draws: len(draws.attempts))), count)
        jobs = [(d, len(d.attempts) + i // len(everything)) for i, d in enumerate(turns)]

        def solve(job: tuple[Draws, int]) -> Attempt:
            draws, number = job
            return observe_harness(self.session, self.harness, [draws.task], number, False)[0]

        attempts = gather(solve, jobs, self.session.experiment.model.concurrency)
        for (draws, _), attempt in zip(jobs, attempts, strict=True):
            draws.attempts.append(attempt)

    def _rule(self, disputes: Sequence[Draws]) -> None:
        def rule(draws: Draws) -> None:
            options = [self._option(draws.task, attempt) for attempt in draws.leaders.values()]
            draws.rulings.append(adjudicate(self.session, draws.task, options))

        gather(rule, disputes)

    def _option(self, task: Task, attempt: Attempt) -> Option:
        answer = attempt.solve.answer
        return Option(answer, examine(self.session, task, answer).outcome, attempt.evidence.signals)


def _next_wave(everything: Sequence[Draws], spare: float, meter: Meter) -> int:
    """How many solves to start next, going by what those so far have cost."""
    costs = [meter.cost(a.solve.usage) for d in everything for a in d.attempts]
    if not any(costs):
        return 0
    fitting = round(spare / fmean(costs))
    cautious = max(len(everything), min(round(CAUTION * fitting), GROWTH * len(costs)))
    return max(0, min(fitting, cautious, MOST_DRAWS * len(everything) - len(costs)))
