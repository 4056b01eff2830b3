import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.study_power import share_better
from tthe.scoring.statistics import paired_interval, score_interval

RUNS = st.lists(st.lists(st.floats(0, 1), min_size=6, max_size=6), min_size=1, max_size=4)


def keyed(rows):
    return [{str(number): score for number, score in enumerate(row)} for row in rows]


def test_simulated_studies_seldom_find_a_gain_that_is_not_there_and_mostly_one_that_is():
    assert share_better(0) <= 0.07
    assert share_better(0.15) >= 0.8


def test_one_run_gets_the_paired_t_interval_and_no_verdict():
    ours, theirs = np.random.default_rng(1).random((2, 400))
    found = paired_interval(keyed([ours]), keyed([theirs]), {})
    expected = stats.ttest_rel(ours, theirs).confidence_interval(0.9)
    assert (found.low, found.high) == pytest.approx(expected)
    assert found.conclusion is None


def test_runs_that_differ_on_all_tasks_alike_get_the_t_interval_over_runs():
    gains = [0.1, 0.2, 0.4]
    found = paired_interval(keyed([[g] * 200 for g in gains]), keyed([[0] * 200] * 3), {})
    assert (found.low, found.high) == pytest.approx(
        stats.ttest_1samp(gains, 0).confidence_interval(0.9)
    )
    assert found.conclusion == "cannot tell yet"


def test_repeating_a_run_or_a_grouped_task_adds_no_evidence():
    scores = np.random.default_rng(2).integers(0, 2, 100)
    once = score_interval(keyed([scores]), {})
    pairs = {str(number): f"pair{number // 2}" for number in range(200)}
    for again in (
        score_interval(keyed([scores] * 3), {}),
        score_interval(keyed([scores.repeat(2)]), pairs),
    ):
        assert (again.low, again.high) == pytest.approx((once.low, once.high))


def test_a_few_tasks_that_all_agree_settle_nothing():
    assert score_interval(keyed([[1] * 5]), {}).low < 0.6
    one_more = paired_interval(keyed([[1] + [0] * 19] * 3), keyed([[0] * 20] * 3), {})
    assert one_more.conclusion == "cannot tell yet"


def test_only_tasks_that_both_sides_have_are_compared():
    assert paired_interval([{"a": 1, "b": 1}], [{"b": 0.25, "c": 0}], {}).mean == 0.75
    assert paired_interval([{"a": 1}], [{}], {}) is score_interval([], {}) is None


@given(RUNS, RUNS)
def test_swapping_the_arms_mirrors_the_interval(ours, theirs):
    count = min(len(ours), len(theirs))
    ours, theirs = keyed(ours[:count]), keyed(theirs[:count])
    forth, back = paired_interval(ours, theirs, {}), paired_interval(theirs, ours, {})
    assert -1 <= forth.low <= forth.mean <= forth.high <= 1
    assert (forth.low, forth.high) == pytest.approx((-back.high, -back.low))
