"""Intervals and verdicts for scores that several runs got on the same tasks.

Tasks within a run are not independent: they share the harnesses that the run happened to find.
Nor are runs: they repeat the same tasks. An interval allows for both.
"""

from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from tthe.store.tables import Row
from tthe.util.intervals import ALPHA, quantile

Conclusion = Literal["better", "worse", "cannot tell yet"]
Scores = Mapping[str, float]
"""One run's score on each task, by id."""
Groups = Mapping[str, str | None]
"""Each task's group, by id. The tasks of a group count as one piece of evidence."""
Floats = NDArray[np.float64]


class Interval(Row):
    mean: float
    low: float
    high: float
    tasks: int
    runs: int

    @property
    def conclusion(self) -> Conclusion | None:
        """For a difference. One run cannot show how much runs vary, so it gets none."""
        if self.runs < 2:
            return None
        return "better" if self.low > 0 else "worse" if self.high < 0 else "cannot tell yet"


def score_interval(runs: Sequence[Scores], groups: Groups) -> Interval | None:
    """Over the tasks that every run has a score for. None where there are none."""
    return _interval(runs, groups, lowest=0)


def paired_interval(
    runs: Sequence[Scores], baselines: Sequence[Scores], groups: Groups
) -> Interval | None:
    """How far each run lies above its own baseline, task by task."""
    differences = [
        {task: run[task] - baseline[task] for task in run if task in baseline}
        for run, baseline in zip(runs, baselines, strict=True)
    ]
    return _interval(differences, groups, lowest=-1)


def _interval(runs: Sequence[Scores], groups: Groups, lowest: float) -> Interval | None:
    tasks = sorted(set.intersection(*map(set, runs))) if runs else []
    if not tasks:
        return None
    values = np.array([[run[task] for task in tasks] for run in runs], dtype=float)
    labels = [f"group {groups[t]}" if groups.get(t) else f"task {t}" for t in tasks]
    mean, reach = values.mean(), _reach(values, np.unique(labels, return_inverse=True)[1])
    low, high = np.clip([mean - reach, mean + reach], lowest, 1)
    return Interval(mean=mean, low=low, high=high, tasks=len(tasks), runs=len(runs))


def _reach(values: Floats, group_of: NDArray[np.intp]) -> float:
    """Half the interval's width. Each source of error has its own t quantile, as in Banerjee's."""
    runs, groups = len(values), int(group_of.max()) + 1
    if groups == 1:
        return np.inf
    by_task = quantile(groups) * np.sqrt(_task_variance(values, group_of))
    by_run = quantile(runs) * np.sqrt(values.mean(axis=1).var(ddof=1) / runs) if runs > 1 else 0
    # A few equal values have no spread, yet this share of all groups could differ unseen.
    unseen = 1 - ALPHA ** (1 / groups)
    return float(max(np.hypot(by_task, by_run), unseen))


def _task_variance(values: Floats, group_of: NDArray[np.intp]) -> float:
    """The mean's variance from the choice of tasks, clustered by group.

    Of several runs, only what they have in common counts: the rest shows in their spread.
    """
    centred = (values - values.mean(axis=1, keepdims=True)) / values.shape[1]
    sums = np.array([np.bincount(group_of, weights=run) for run in centred])
    products, groups = sums @ sums.T, sums.shape[1]
    shared = products[np.triu_indices(len(values), k=min(1, len(values) - 1))].mean()
    return max(0.0, float(shared) * groups / (groups - 1))
