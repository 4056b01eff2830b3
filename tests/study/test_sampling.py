"""Matching tokens when solves and rulings cost what a real model's might: unevenly."""

import random
from types import SimpleNamespace

import pytest

from tthe.domains.evidence import FAILED, Outcome
from tthe.evolution.observe import Attempt
from tthe.models.types import Usage
from tthe.runs.rows import Belief, Evidence, Ruling, Solve
from tthe.study import sampling
from tthe.study.costs import Meter
from tthe.study.sampling import Draws, Sampler
from tthe.tasks.types import Task

SESSION = SimpleNamespace(experiment=SimpleNamespace(model=SimpleNamespace(concurrency=1)))
TASKS = [Task(str(number), "?") for number in range(10)]


def attempt(task, outcome, usage=()):
    ids = {"harness": "", "task_id": task.id}
    return Attempt(
        Solve(**ids, status="ok", answer=outcome, trace="", usage=usage),
        Evidence(**ids, outcome=outcome, shown="", signals=[]),
    )


def simulate(monkeypatch, seed, solve_cost, ruling_cost):
    def used(key, typical):
        tokens = typical * random.Random(f"{seed} {key}").lognormvariate(0, 0.5)
        return [Usage(key=key, role="solver", output_tokens=round(tokens))]

    def observe(session, harness, tasks, draw, round_trips):
        key, task = f"{tasks[0].id} {draw}", tasks[0]
        outcome = random.Random(f"{seed} outcome {key}").choices("abcde", [8, 4, 2, 1, 1])[0]
        return [attempt(task, outcome, used(key, solve_cost * (1 + int(task.id) % 3)))]

    def adjudicate(session, task, options):
        beliefs = [Belief(outcome=o.answer, answer=o.answer, belief=0.5) for o in options]
        usage = used(f"rule {task.id} {len(options)}", ruling_cost * (1 + len(options) / 10))
        return Ruling(task_id=task.id, beliefs=beliefs, usage=usage)

    monkeypatch.setattr(sampling, "observe_harness", observe)
    monkeypatch.setattr(sampling, "adjudicate", adjudicate)
    monkeypatch.setattr(sampling, "examine", lambda *_: SimpleNamespace(outcome=Outcome(key="")))


@pytest.mark.parametrize("ruling_cost", [0, 3000, 15_000, 40_000])
def test_three_runs_of_one_batch_are_matched_within_a_tenth(monkeypatch, ruling_cost):
    """The hardest case, since no later batch can make up for this one."""

    def spent(seed):
        simulate(monkeypatch, seed, 1000, ruling_cost)
        found = Sampler(SESSION, "", judged=ruling_cost > 0).by_cost(TASKS, 400_000, Meter())
        counts = [len(draws.attempts) for draws in found]
        assert max(counts) - min(counts) <= 1
        return sum(Meter().cost(draws.usage) for draws in found)

    for first in range(0, 30, 3):
        assert sum(map(spent, range(first, first + 3))) == pytest.approx(3 * 400_000, rel=0.1)


@pytest.mark.parametrize(("solve_cost", "allowance"), [(0, 400_000), (1000, -5)])
def test_a_free_harness_or_a_spent_allowance_gets_one_draw(monkeypatch, solve_cost, allowance):
    simulate(monkeypatch, 0, solve_cost, 0)
    found = Sampler(SESSION, "", judged=True).by_cost(TASKS, allowance, Meter())
    assert {len(draws.attempts) for draws in found} == {1}


@pytest.mark.parametrize(
    ("outcomes", "chosen"),
    [("abb", "b"), ("baab", "b"), ([FAILED, FAILED, "a"], "a"), ([FAILED], FAILED)],
)
def test_the_vote_ignores_failures_and_gives_a_tie_to_the_earlier_draw(outcomes, chosen):
    draws = Draws(TASKS[0], [attempt(TASKS[0], outcome) for outcome in outcomes])
    assert draws.best.solve.answer == chosen
