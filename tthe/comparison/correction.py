"""Which tasks a person should tick, and the judge's estimate corrected by their ticks.

Only a changed answer can move the gain, so only those are drawn, at random, and more often where
the judge is unsure. Within each of those two strata the ticks are a plain random sample, which
is what prediction-powered inference needs (Angelopoulos et al., arXiv 2301.09633).
"""

import math
from collections.abc import Sequence, Set
from dataclasses import dataclass

import numpy as np

from tthe.comparison.estimate import (
    Gain,
    Known,
    best_leads,
    bounded,
    judged_gain,
    lean_of,
    task_reach,
)
from tthe.comparison.pairs import Pair
from tthe.util.intervals import quantile
from tthe.util.values import sha256

UNSURE = 0.2
"""A pair's doubt: just over that of 0.9 against 0.1."""
UNSURE_RATE = 2
"""How many times as often such a task is drawn."""
FEWEST_TICKS = 5
"""In a stratum. Fewer say too little of the judge's error, and count only for their own tasks."""
ANSWERED = 0.8
"""The share of the drawn tasks that must be ticked. A person may skip the others."""
UNSEEN_ERRORS = 2
"""A few ticks may all agree with the judge, so the interval allows for this many that do not."""


@dataclass(frozen=True)
class _Stratum:
    """Its part of the gain, and of the interval's reach."""

    gain: float
    squared_reach: float
    lean: float


def draw_order(pairs: Sequence[Pair], seed: int) -> list[Pair]:
    """The changed answers. Any beginning of this list is a valid sample."""

    def turn(pair: Pair) -> float:
        chance = int(sha256(f"{seed} {pair.task.task_hash}")[:12], 16)
        return chance / (UNSURE_RATE if _is_unsure(pair) else 1)

    return sorted((pair for pair in pairs if pair.changed), key=turn)


def picked(pairs: Sequence[Pair], ticked: Set[str], count: int, seed: int) -> list[Pair]:
    return [pair for pair in draw_order(pairs, seed) if pair.key not in ticked][:count]


def corrected_gain(pairs: Sequence[Pair], known: Known, seed: int) -> Gain:
    order = draw_order(pairs, seed)
    if not any(pair.key in known for pair in order):
        return judged_gain(pairs, {})
    sample = _sample(order, known)
    strata = [
        _stratum([pair for pair in order if _is_unsure(pair) == unsure], sample, known, len(pairs))
        for unsure in (False, True)
    ]
    squared = task_reach(pairs, best_leads(pairs, known)) ** 2
    squared += sum(stratum.squared_reach for stratum in strata)
    reach = math.sqrt(squared) + sum(stratum.lean for stratum in strata)
    return bounded(sum(stratum.gain for stratum in strata), reach, "ticks")


def _is_unsure(pair: Pair) -> bool:
    return pair.doubt >= UNSURE


def _sample(order: Sequence[Pair], known: Known) -> set[str]:
    """The ticks that were drawn at random. Others, such as those of an earlier comparison on a
    part of these tasks, join once the draw has reached them."""
    ticked = [(turn, pair.key) for turn, pair in enumerate(order, 1) if pair.key in known]
    sizes = (size for size, (turn, _) in enumerate(ticked, 1) if size >= ANSWERED * turn)
    return {key for _, key in ticked[: max(sizes, default=0)]}


def _stratum(pairs: Sequence[Pair], sample: Set[str], known: Known, tasks: int) -> _Stratum:
    drawn = [number for number, pair in enumerate(pairs) if pair.key in sample]
    leads, size, ticks = best_leads(pairs, known), len(pairs), len(drawn)
    if ticks < FEWEST_TICKS or size - ticks < 2:
        return _Stratum(sum(leads) / tasks, 0, lean_of(pairs, known) / tasks)
    # It imports scipy.stats, which takes a second.
    from truescore import ppi_estimate

    judged, true = [pair.lead or 0 for pair in pairs], [leads[number] for number in drawn]
    # Tuning the judge's weight on so few ticks would bias the estimate towards the judge.
    found = ppi_estimate(judged, true, drawn, lambda_=1)
    # `task_reach` has the part of the error that comes from the choice of tasks.
    variance = max(0, (found.standard_error or 0) ** 2 - float(np.var(leads)) / size)
    variance += UNSEEN_ERRORS / ticks**2 * (1 - ticks / size)
    share = size / tasks
    return _Stratum(share * found.point, (share * quantile(ticks)) ** 2 * variance, 0)
