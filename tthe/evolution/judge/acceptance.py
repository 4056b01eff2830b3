"""Whether a challenger replaces the incumbent: a paired test on beliefs, and a price on cost."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from tthe.experiment import Experiment
from tthe.runs.rows import Challenge, Solve

# Prices, as the share of tasks that a change must win to pay for itself.
PER_DOUBLING = {"quality": 0.01, "cost": 0.05, "latency": 0.05}
PER_LINE = 0.0001
WORTH_SAVING = 0.005
"""A smaller saving does not justify changing answers."""
FREE_TOKENS = 50
"""Keeps the ratio of costs finite for a harness that calls no model."""

IDLE_TASKS = 30
"""A change that was made for earlier cases may well leave one batch as it was."""
PLAINLY_WRONG = 0.1
"""Two answers below this say nothing either way."""
LEAST_VARIANCE = 0.09
"""No ruling is trusted more than nine times in ten."""


@dataclass(frozen=True)
class Footprint:
    """One harness on the tasks of a comparison."""

    solves: Sequence[Solve]
    lines: int


def _waiting(solve: Solve) -> float:
    """In the time of one reply token. Clocks differ between runs, and commits must not."""
    return sum(50 + u.output_tokens + (u.tokens - u.output_tokens) / 20 for u in solve.usage)


def _cost(side: Footprint, objective: str) -> float:
    if objective == "latency":
        return fmean(map(_waiting, side.solves))
    return fmean(sum(usage.tokens for usage in solve.usage) for solve in side.solves)


def price(experiment: Experiment, challenger: Footprint, incumbent: Footprint) -> float:
    """For each task. Negative where the challenger is cheaper or shorter."""
    objective = experiment.search.objective
    mine, theirs = (_cost(side, objective) + FREE_TOKENS for side in (challenger, incumbent))
    longer = challenger.lines - incumbent.lines
    return PER_DOUBLING[objective] * math.log2(mine / theirs) + PER_LINE * longer


def noise(pairs: Sequence[tuple[float, float]]) -> float:
    """The standard error of a lead, from the (challenger's, incumbent's) beliefs where they differ.

    A belief is a coin's chance. Losses count twice over, since chance makes as many wins.
    """
    open_pairs = (pair for pair in pairs if max(pair) >= PLAINLY_WRONG)
    doubt = sum(max(LEAST_VARIANCE, b * (1 - b)) for pair in open_pairs for b in pair)
    losses = sum((mine - theirs) ** 2 for mine, theirs in pairs if mine < theirs)
    return math.sqrt(LEAST_VARIANCE + doubt + 2 * losses)


def compare(
    experiment: Experiment, name: str, pairs: Sequence[tuple[float, float]], tasks: int, cost: float
) -> Challenge:
    """`pairs` are the beliefs on those of the `tasks` where the outcomes differ."""
    settings = experiment.judge
    lead, error = round(sum(mine - theirs for mine, theirs in pairs), 9), noise(pairs)
    owed = round(cost * tasks, 9)
    is_better = lead > 0 and lead >= max(settings.margin, settings.strictness * error)
    is_cheaper = cost <= -WORTH_SAVING or (owed < 0 and not pairs)
    return Challenge(
        name=name,
        tasks=tasks,
        disputed=len(pairs),
        lead=lead,
        noise=error,
        price=owed,
        accepted=(is_better or is_cheaper) and lead > owed,
    )


def is_idle(comparison: Challenge) -> bool:
    """For long no different, and no cheaper."""
    return comparison.tasks >= IDLE_TASKS and not comparison.disputed and comparison.price >= 0


def is_lost(comparison: Challenge) -> bool:
    return is_idle(comparison) or comparison.worth < -comparison.noise / 2


def is_won(comparison: Challenge) -> bool:
    return comparison.accepted and comparison.worth >= 3 * comparison.noise
