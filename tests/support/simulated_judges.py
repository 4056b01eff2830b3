"""Comparisons whose true gain is known, ruled on by simulated judges."""

import math
import random
from dataclasses import dataclass

from tthe.comparison.advice import Both, advise
from tthe.comparison.correction import corrected_gain, picked
from tthe.comparison.pairs import Comparison, Pair, Side
from tthe.runs.rows import TaskRow

SAME_COST = Both(before=1, after=1)


@dataclass(frozen=True)
class Judge:
    """Its belief is the logistic of `sight` for a right answer, or minus that, plus unit noise."""

    sight: float
    taken_in: float = 0
    """The share of the new harness's wrong answers that look right to it."""

    def belief(self, chance, right, is_new):
        right = right or (is_new and chance.random() < self.taken_in)
        evidence = chance.gauss(self.sight if right else -self.sight, 1)
        return 1 / (1 + math.exp(-2 * self.sight * evidence))


JUDGES = {"good": Judge(1.65), "noisy": Judge(0.55), "biased": Judge(1.65, taken_in=0.6)}
"""On one answer, the first is right 95% of the time and the second 71%."""


@dataclass(frozen=True)
class World:
    """The shares of tasks that the new harness wins, loses, and gets wrong in another way."""

    tasks: int
    wins: float
    losses: float
    both_wrong: float = 0.15

    @property
    def gain(self):
        return self.wins - self.losses


def pair_of(number, before=None, after=None, group=None):
    """With two beliefs the answer changed, and with none it did not."""
    task = TaskRow(task_id=f"t{number}", task_hash=f"{number}", prompt="", fields="{}", group=group)
    answers = ("a", "a" if after is None else "b")
    first, second = (
        Side(harness="", task_id="", status="ok", answer=a, trace="", outcome=a, belief=belief)
        for a, belief in zip(answers, (before, after), strict=True)
    )
    return Pair(task=task, before=first, after=second)


def comparison_of(pairs, basis="unseen"):
    return Comparison(before="old", after="new", basis=basis, pairs=pairs)


def draw(world, judge, seed):
    """The pairs, and the true lead on each changed one."""
    chance, pairs, truth = random.Random(seed), [], {}
    shares = [world.wins, world.losses, world.both_wrong]
    leads = chance.choices([1, -1, 0, None], [*shares, 1 - sum(shares)], k=world.tasks)
    for number, lead in enumerate(leads):
        if lead is None:
            pairs.append(pair_of(number))
            continue
        beliefs = judge.belief(chance, lead == -1, False), judge.belief(chance, lead == 1, True)
        pairs.append(pair_of(number, *beliefs))
        truth[pairs[-1].key] = lead
    return pairs, truth


def decided(pairs, truth, ticks, seed):
    """The gain and the advice, after a person who is always right has ticked what was picked."""
    known = {pair.key: truth[pair.key] for pair in picked(pairs, set(), ticks, seed)}
    gain = corrected_gain(pairs, known, seed)
    return gain, advise(comparison_of(pairs), gain, known, SAME_COST)[0]
