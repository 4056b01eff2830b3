"""The gain in the share of right answers, as the judge sees it, with its 90% interval."""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from tthe.comparison.pairs import Pair
from tthe.store.tables import Row
from tthe.util.intervals import ALPHA, quantile

LEAN = 0.2
"""How far the judge may overrate one side on a changed answer, on average: as if, beyond its
chance errors, it wrongly gave one changed answer in ten to the same harness."""

Source = Literal["judge", "ticks", "labels"]
Known = Mapping[str, float]
"""The true lead of `after`, from -1 to 1, by the key of a pair."""


class Gain(Row):
    """Of `after` over `before`, as a share of all tasks."""

    estimate: float
    low: float
    high: float
    source: Source = "judge"


def judged_gain(pairs: Sequence[Pair], known: Known, source: Source = "judge") -> Gain:
    """A known lead takes the place of the judge's."""
    leads, tasks = best_leads(pairs, known), max(1, len(pairs))
    reach = task_reach(pairs, leads) + lean_of(pairs, known) / tasks
    return bounded(sum(leads) / tasks, reach, source)


def lean_of(pairs: Sequence[Pair], known: Known) -> float:
    """In tasks. It is more where the judge is unsure, and an unruled lead could be anything."""
    unknown = [pair for pair in pairs if pair.changed and pair.key not in known]
    return sum(1 if pair.lead is None else max(LEAN, pair.doubt) for pair in unknown)


def best_leads(pairs: Sequence[Pair], known: Known) -> list[float]:
    return [known.get(pair.key, pair.lead or 0) if known else pair.lead or 0 for pair in pairs]


def bounded(estimate: float, reach: float, source: Source) -> Gain:
    estimate, low, high = np.clip([estimate, estimate - reach, estimate + reach], -1, 1)
    return Gain(estimate=estimate, low=low, high=high, source=source)


def task_reach(pairs: Sequence[Pair], leads: Sequence[float]) -> float:
    """How far the mean could move on other tasks. The tasks of a group count as one."""
    names = [f"group {p.task.group}" if p.task.group else f"task {p.task.task_id}" for p in pairs]
    if (groups := len(set(names))) < 2:
        return 2.0
    centred = np.subtract(leads, np.mean(leads)) / len(leads)
    sums = np.bincount(np.unique(names, return_inverse=True)[1], weights=centred)
    error = np.sqrt(sums @ sums * groups / (groups - 1))
    # A few equal leads have no spread, yet this share of all groups could go the other way unseen.
    unseen = (1 - ALPHA ** (1 / groups)) * (1 + abs(np.mean(leads)))
    return float(max(quantile(groups) * error, unseen))
