"""Gap closed: how well a rule picks one of several systems without gold. It fits any domain.

Draw 3 systems and 10 tasks, and pick the system whose answers' beliefs add up highest; a tie scores
its mean. Gap closed is how far the pick's mean accuracy gets from a random pick (0%) to the best of
the three (100%). Regret is the rest of the way, in points of accuracy.

`python -m benchmarks.sql_selection` measures the SQL domain's `signals` judge in this way.
"""

import json
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tthe.domains.evidence import FAILED
from tthe.evolution.candidates import Candidate
from tthe.evolution.judge.contest import PLACES, Contest, Tally
from tthe.evolution.judge.judges import rule_on_disputes
from tthe.evolution.judge.recorded import recorded_candidates
from tthe.runs.rows import Ruling
from tthe.runs.session import Session
from tthe.tasks.types import Task

SYSTEMS_DRAWN, TASKS_DRAWN = 3, 10
MOST_TRIOS = 200
DRAWS = 200_000
RESAMPLES, DRAWS_PER_RESAMPLE = 1000, 5000
LEVEL = 90

Rule = Callable[[Sequence[Candidate], Task], Sequence[float]]
"""A belief in each of the drawn systems' answers to a task."""
Table = NDArray[np.float64]
"""By trio, task and place in the trio."""


@dataclass(frozen=True)
class Recorded:
    """An ANSWERS file that has `expected_score`. Both are by system, then by task id."""

    answers: dict[str, dict[str, str]]
    scores: dict[str, dict[str, float]]

    @classmethod
    def read(cls, path: Path) -> "Recorded":
        recorded = cls({}, {})
        with path.open(encoding="utf-8") as lines:
            for row in map(json.loads, lines):
                system, task_id = row["system"], str(row["task_id"])
                recorded.answers.setdefault(system, {})[task_id] = row["answer"]
                recorded.scores.setdefault(system, {})[task_id] = row.get("expected_score")
        return recorded

    def ranked(self) -> list[str]:
        """The systems, the most accurate first."""
        return sorted(self.scores, key=lambda s: (-sum(filter(None, self.scores[s].values())), s))


@dataclass(frozen=True)
class Pool:
    tasks: Sequence[Task]
    candidates: Sequence[Candidate]
    scores: Mapping[str, Mapping[str, float]]

    @classmethod
    def of(
        cls, session: Session, recorded: Recorded, systems: Sequence[str], tasks: Sequence[Task]
    ) -> "Pool":
        answers = {system: recorded.answers[system] for system in systems}
        return cls(tasks, recorded_candidates(session, tasks, answers), recorded.scores)

    def trios(self) -> list[tuple[Candidate, ...]]:
        every = list(combinations(self.candidates, SYSTEMS_DRAWN))
        return random.Random(0).sample(every, min(len(every), MOST_TRIOS))

    def truth(self, candidates: Sequence[Candidate], task: Task) -> list[float]:
        return [self.scores[candidate.name][task.id] for candidate in candidates]

    def table(self, rule: Rule) -> Table:
        return np.array([[rule(trio, task) for task in self.tasks] for trio in self.trios()], float)


def majority(candidates: Sequence[Candidate], task: Task) -> list[float]:
    """Each answer that runs gets a vote from every other that agrees with it."""
    keys = [candidate.outcome(task.id) for candidate in candidates]
    return [0 if key == FAILED else keys.count(key) - 1 for key in keys]


def by_judge(session: Session) -> Rule:
    """The experiment's own judge, asked about each dispute among the drawn systems."""

    def rule(candidates: Sequence[Candidate], task: Task) -> Sequence[float]:
        rulings = rule_on_disputes(session, Contest([task], candidates, None, "gap_closed"))
        return by_rulings(rulings)(candidates, task)

    return rule


def by_rulings(rulings: Sequence[Ruling]) -> Rule:
    """One ruling per task over all of the pool's outcomes, reused across draws."""
    tally = Tally(rulings)
    return lambda candidates, task: [tally.belief(candidate, task.id) for candidate in candidates]


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:5.1f} ({self.low:.1f} to {self.high:.1f})"


@dataclass(frozen=True)
class Measure:
    gap_closed: Estimate
    lead: Estimate
    """Over majority voting on the same draws, in points of the gap."""
    regret: Estimate


def measure(
    pool: Pool, rules: Mapping[str, Rule], cluster: Callable[[Task], str] = lambda task: task.id
) -> dict[str, Measure]:
    """Majority voting and each rule, with intervals from resampling the tasks' clusters."""
    tables = {name: pool.table(rule) for name, rule in {"majority": majority, **rules}.items()}
    truth, rng = pool.table(pool.truth), np.random.default_rng(0)
    labels = np.array([cluster(task) for task in pool.tasks])
    clusters = [np.flatnonzero(labels == label) for label in np.unique(labels)]

    def resampled() -> NDArray[np.intp]:
        return np.concatenate([clusters[i] for i in rng.choice(len(clusters), len(clusters))])

    beliefs = list(tables.values())
    whole = _figures(truth, beliefs, np.arange(len(pool.tasks)), DRAWS, rng)
    again = [
        _figures(truth, beliefs, resampled(), DRAWS_PER_RESAMPLE, rng) for _ in range(RESAMPLES)
    ]
    low, high = np.nanpercentile(again, [50 - LEVEL / 2, 50 + LEVEL / 2], axis=0)
    return {
        name: Measure(*map(Estimate, whole[row], low[row], high[row]))
        for row, name in enumerate(tables)
    }


def report(title: str, measures: Mapping[str, Measure]) -> str:
    heading = f"  {'rule':<26}{'gap closed, %':<25}{'lead over majority':<25}regret, points"
    rows = [
        f"  {name:<26}{m.gap_closed!s:<25}{m.lead!s:<25}{m.regret}" for name, m in measures.items()
    ]
    return "\n".join([f"{title} ({LEVEL}% intervals)", heading, *rows])


def _figures(
    truth: Table,
    beliefs: Sequence[Table],
    tasks: NDArray[np.intp],
    draws: int,
    rng: np.random.Generator,
) -> Table:
    """For each rule, the three figures of a `Measure`. The first rule is majority voting."""
    trios = rng.integers(len(truth), size=(draws, 1))
    count = min(TASKS_DRAWN, len(tasks))
    drawn = trios, tasks[_subsets(len(tasks), count, draws, rng)]
    accuracy = truth[drawn].mean(axis=1)
    best, chance = accuracy.max(axis=1).mean(), accuracy.mean()
    picked = np.array([_pick(table[drawn].sum(axis=1), accuracy) for table in beliefs])
    closed = (picked - chance) / (best - chance if best > chance else np.nan)
    return 100 * np.stack([closed, closed - closed[0], best - picked], axis=1)


def _subsets(size: int, count: int, draws: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """Each row is `count` distinct numbers below `size`, by Floyd's algorithm."""
    places = np.empty((count, draws), np.intp)
    for step, top in enumerate(range(size - count, size)):
        picks = rng.integers(top + 1, size=draws)
        places[step] = np.where((places[:step] == picks).any(axis=0), top, picks)
    return places.T


def _pick(totals: Table, accuracy: Table) -> float:
    totals = totals.round(PLACES)
    leads = totals == totals.max(axis=1, keepdims=True)
    return float(((accuracy * leads).sum(axis=1) / leads.sum(axis=1)).mean())
