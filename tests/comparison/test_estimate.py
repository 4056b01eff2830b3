"""The gain, its interval and the advice. `benchmarks.advice` has the full simulation."""

from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.simulated_judges import (
    JUDGES,
    SAME_COST,
    World,
    comparison_of,
    decided,
    draw,
    pair_of,
)
from tthe.comparison.advice import Both, advise
from tthe.comparison.correction import corrected_gain, draw_order, picked
from tthe.comparison.estimate import judged_gain

WIN, LOSS, TIE, SAME = (0.05, 0.95), (0.95, 0.05), (0.5, 0.5), ()


def pairs_of(*runs):
    beliefs = [pair for count, pair in runs for _ in range(count)]
    return [pair_of(number, *pair) for number, pair in enumerate(beliefs)]


@pytest.mark.parametrize("judge", JUDGES)
def test_with_no_true_gain_the_interval_covers_it_and_nothing_ships(judge):
    world, seeds = World(80, wins=0.2, losses=0.2), range(150)
    runs = [draw(world, JUDGES[judge], seed) for seed in seeds]
    alone, ticked = ([decided(*runs[s], ticks, s) for s in seeds] for ticks in (0, 30))
    assert fmean(gain.low <= 0 <= gain.high for gain, _ in ticked) >= 0.86
    assert fmean(advice == "ship" for _, advice in ticked) <= 0.07
    # It takes ticks to find a biased judge out.
    assert (fmean(advice == "ship" for _, advice in alone) > 0.07) == (judge == "biased")


@pytest.mark.parametrize(
    ("runs", "advice"),
    [
        ([(10, WIN), (10, SAME)], "ship"),
        ([(10, LOSS), (10, SAME)], "keep"),
        ([(20, SAME)], "keep"),
        ([(3, WIN)], "wait"),
        ([(6, WIN), (5, LOSS), (9, SAME)], "wait"),
        ([(4, WIN), (16, TIE), (20, SAME)], "label"),
        ([(60, WIN), (40, LOSS), (200, SAME)], "label"),
    ],
)
def test_ship_needs_more_than_a_bare_lead(runs, advice):
    pairs = pairs_of(*runs)
    assert advise(comparison_of(pairs), judged_gain(pairs, {}), {}, SAME_COST)[0] == advice


def test_tasks_that_shaped_the_harness_never_ship_it():
    pairs = pairs_of((40, WIN))
    assert advise(comparison_of(pairs, "seen"), judged_gain(pairs, {}), {}, SAME_COST)[0] == "wait"


@pytest.mark.parametrize(("tasks", "advice"), [(20, "wait"), (120, "ship")])
def test_a_cheaper_harness_ships_once_it_is_shown_to_be_as_good(tasks, advice):
    pairs, halved = pairs_of((tasks, SAME)), Both(before=2, after=1)
    assert advise(comparison_of(pairs), judged_gain(pairs, {}), {}, halved)[0] == advice


def test_the_tasks_of_a_group_count_as_one():
    grouped = [pair_of(n, *WIN, group=f"g{n % 3}") for n in range(60)]
    assert judged_gain(grouped, {}).low < 0 < judged_gain(pairs_of((60, WIN)), {}).low


def test_only_changed_answers_are_picked_and_doubtful_ones_more_often():
    pairs = pairs_of((200, WIN), (200, TIE), (200, SAME))
    sheet = picked(pairs, set(), 90, seed=0)
    assert all(pair.changed for pair in sheet)
    assert 50 <= sum(pair.preferred == "neither" for pair in sheet) <= 70
    assert picked(pairs, {pair.key for pair in sheet[:30]}, 60, seed=0) == sheet[30:]


def test_ticks_that_were_not_drawn_count_only_for_their_own_tasks():
    pairs = pairs_of((200, WIN))
    order = draw_order(pairs, seed=0)
    drawn, chosen = ({pair.key: -1 for pair in part} for part in (order[:20], order[-20:]))
    assert corrected_gain(pairs, drawn, seed=0).estimate == pytest.approx(-1)
    assert corrected_gain(pairs, chosen, seed=0).estimate == pytest.approx((180 * 0.9 - 20) / 200)


BELIEF = st.floats(0, 1)


@given(st.lists(st.tuples(BELIEF, BELIEF, st.sampled_from([-1, 0, 1])), max_size=30), st.data())
def test_swapping_the_harnesses_mirrors_the_gain(rows, data):
    ticks, gains = data.draw(st.integers(0, len(rows))), []
    for sign in (1, -1):
        pairs = [pair_of(n, *row[:2][::sign]) for n, row in enumerate(rows)]
        truth = {pair.key: sign * row[2] for pair, row in zip(pairs, rows, strict=True)}
        gains.append(decided(pairs, truth, ticks, seed=0)[0])
    gain, mirrored = gains
    assert -1 <= gain.low <= gain.estimate <= gain.high <= 1
    assert (gain.low, gain.high) == pytest.approx((-mirrored.high, -mirrored.low), abs=1e-6)
