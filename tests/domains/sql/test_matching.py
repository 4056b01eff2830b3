"""What counts as the same answer under `meaning`."""

from collections import Counter, defaultdict
from itertools import permutations, product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.domains.sql.support import TASK
from tthe.domains.sql.grader import SqlGrader
from tthe.domains.sql.guest import summary
from tthe.domains.sql.matching import Expected, Place

# Pear and plum tie on price, and so do fig and date.
FRUIT = """WITH fruit(name, price, city) AS (VALUES
    ('apple', 1, 'Oslo'), ('pear', 2, 'Oslo'), ('plum', 2, 'Lima'), ('kiwi', NULL, 'Oslo'),
    ('fig', 5, 'Lima'), ('date', 5, 'Oslo'))
"""
NAMES = "SELECT name FROM fruit WHERE price > 0"
DEAREST = f"{NAMES} ORDER BY price DESC"
COUNTS = "SELECT city, count(*) FROM fruit GROUP BY city"
SHARE = "CAST(price AS DOUBLE PRECISION) / 7"
CHEAP = "CASE WHEN price = 1 THEN 1 ELSE 0 END"
CASES = {
    DEAREST: {
        f"{DEAREST}, name": 1,
        f"{DEAREST}, name DESC": 1,
        f"{NAMES} ORDER BY price": 0,
        f"{NAMES} ORDER BY name": 0,
    },
    f"{DEAREST} LIMIT 1; -- the dearest": {
        "SELECT 'fig'": 1,
        "SELECT 'date'": 1,
        "SELECT 'pear'": 0,
        f"{DEAREST} LIMIT 2": 0,
    },
    f"{DEAREST} LIMIT 3": {
        "VALUES ('fig'), ('date'), ('plum')": 1,
        "VALUES ('date'), ('fig'), ('pear')": 1,
        "VALUES ('date'), ('pear'), ('plum')": 0,
        "VALUES ('date'), ('date'), ('plum')": 0,
    },
    f"{DEAREST} LIMIT 1 OFFSET 2": {"SELECT 'pear'": 1, "SELECT 'plum'": 1, "SELECT 'fig'": 0},
    f"{NAMES} AND name <> 'order by' AND name IN (SELECT name FROM fruit ORDER BY 1)": {
        DEAREST: 1,
        f"{NAMES} ORDER BY name": 1,
    },
    "SELECT city FROM fruit UNION SELECT 'Pune' ORDER BY 1": {
        "VALUES ('Lima'), ('Oslo'), ('Pune')": 1,
        "VALUES ('Oslo'), ('Lima'), ('Pune')": 0,
    },
    "SELECT DISTINCT city FROM fruit": {
        "SELECT city FROM fruit GROUP BY city ORDER BY city DESC": 1,
        "SELECT city FROM fruit": 0,
    },
    COUNTS: {
        "SELECT count(*), city FROM fruit GROUP BY city ORDER BY 1": 1,
        "VALUES ('Lima', 4), ('Oslo', 2)": 0,
        "SELECT city, count(*), 1 FROM fruit GROUP BY city": 0,
    },
    f"SELECT avg({SHARE}) * 100 FROM fruit": {
        f"SELECT 100.0 * sum({SHARE}) / count(price) FROM fruit": 1,
        "SELECT 42.85714286": 1,
        "SELECT 42.857": 0,
    },
    f"SELECT avg({CHEAP}) * 100 FROM fruit": {
        f"SELECT 100.0 * sum({CHEAP}) / count(*) FROM fruit": 1
    },
    "SELECT 12345678901, 1234567.89, 0, NULL": {
        "SELECT 12345678901.0, 1234567.89, 1e-1 + 2e-1 - 3e-1, NULL": 1,
        "SELECT 12345678902, 1234567.89, 0, NULL": 0,
        "SELECT 12345678901, 1234567.88, 0, NULL": 0,
        "SELECT 12345678901, 1234567.89, '0', NULL": 0,
        "SELECT 12345678901, 1234567.89, 0, 0": 0,
    },
    f"{NAMES} AND price > 9 ORDER BY 1": {"SELECT 1, 2 WHERE 1 = 0": 1, "SELECT NULL": 0, "No": 0},
}


@pytest.mark.parametrize("engine", ["sqlite", "duckdb", "postgres"])
def test_order_ties_repeats_columns_and_floats_count_as_a_person_would_have_it(
    open_domain, request, engine
):
    grader = SqlGrader(open_domain(request.getfixturevalue(f"{engine}_shop")), model=None)
    for gold, expected in CASES.items():
        answers = [FRUIT + answer for answer in expected]
        scores = grader.grade_together(TASK, answers, FRUIT + gold).scores
        assert dict(zip(expected, scores, strict=True)) == expected


def test_a_gold_query_that_takes_no_further_sort_key_counts_row_by_row(open_domain, duckdb_shop):
    grader = SqlGrader(open_domain(duckdb_shop), model=None)
    answers = ["VALUES (1.0000000006), (2), (3)", "VALUES (2), (1), (3)"]
    gold = "(SELECT id FROM orders ORDER BY ALL)"
    assert grader.grade_together(TASK, answers, gold).scores == [1, 0]


def test_answers_are_disputed_unless_they_differ_only_in_column_order_or_noise(shop):
    def same(*answers):
        return len({shop.outcome(TASK, FRUIT + answer).key for answer in answers}) == 1

    assert same(COUNTS, "SELECT count(*), city FROM fruit GROUP BY city")
    assert same("SELECT 0.1 + 0.2, 3", "SELECT 0.3, 0.1 * 30")
    assert not same(DEAREST, f"{NAMES} ORDER BY price")
    assert not same("SELECT DISTINCT city FROM fruit", "SELECT city FROM fruit")


def test_a_right_answer_rules_out_no_other_that_may_be_right_too(shop):
    for gold, expected in CASES.items():
        right = shop.outcome(TASK, FRUIT + gold)
        for answer in (answer for answer, score in expected.items() if score):
            other = shop.outcome(TASK, FRUIT + answer)
            assert other.key == right.key or not shop.rules_out(FRUIT + gold, right, other), answer
    assert shop.rules_out("SELECT 1", *(shop.outcome(TASK, f"SELECT {n}") for n in (1, 2)))


def test_queries_with_the_same_outcome_get_the_same_grade(shop):
    """Every query of a small grammar, against a sample of them as gold."""
    columns = ["name", "DISTINCT city", "city", "city, price / 7.0", "price * (1 / 7.0), city"]
    orders = ["", "ORDER BY price", "ORDER BY price DESC, name", "ORDER BY 1"]
    parts = product(columns, orders, ["", "LIMIT 1", "LIMIT 3"])
    queries = [FRUIT + "SELECT {} FROM fruit {} {}".format(*part) for part in parts]
    keys, grader = [shop.outcome(TASK, query).key for query in queries], SqlGrader(shop, None)
    assert 10 < len(set(keys)) < len(queries) - 10
    for gold in queries[::5]:
        grades = defaultdict(set)
        for key, score in zip(keys, grader.grade_together(TASK, queries, gold).scores, strict=True):
            grades[key].add(score)
        assert {frozenset(scores) for scores in grades.values()} == {frozenset([0]), frozenset([1])}


def keyed(rows):
    order = {"match": "meaning", "values": 1000, "rows": 0, "characters": 0}
    result = summary(["?"] * len(rows[0]), rows, order)
    return result["key"], list(map(tuple, result["values"]))


def tables(cells, width=3, height=4):
    return st.lists(st.tuples(*[cells] * width), min_size=height, max_size=height)


def any_order(rows):
    return Expected([Place(len(rows), Counter(rows))])


@given(st.floats(1e-6, 1e15), st.permutations(range(2)))
def test_the_same_outcome_has_one_grade_even_at_the_edge_of_the_tolerance(number, order):
    gold, grades = any_order(keyed([("a", number)])[1]), defaultdict(set)
    for step in range(-300, 300):
        row = ("a", number * (1 + step * 2e-11))
        key, rows = keyed([tuple(row[place] for place in order)])
        grades[key].add(gold.is_met_by(rows))
        assert abs(step) > 25 or number.is_integer() or grades[key] == {True}
    assert all(len(own) == 1 for own in grades.values()) and {False} in grades.values()


@given(tables(st.sampled_from([0, 1, None, "1"])), st.data())
def test_a_match_is_found_whenever_some_order_of_the_columns_gives_one(gold, data):
    rows = [data.draw(st.permutations(row)) for row in data.draw(st.permutations(gold))]
    fits = any(
        Counter(tuple(row[n] for n in order) for row in rows) == Counter(gold)
        for order in permutations(range(3))
    )
    assert any_order(gold).is_met_by(list(map(tuple, rows))) == fits
    assert any_order(gold).is_met_by([row[::-1] for row in gold[::-1]])


def test_a_long_result_is_compared_whole_and_an_endless_one_is_refused(shop, monkeypatch):
    rows = "WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000) SELECT {} FROM n"
    gold, grader = rows.format("i, i / 3.0") + " ORDER BY i % 2", SqlGrader(shop, None)
    answers = [
        rows.format(f"i * (1 / 3.0), {last}") + " ORDER BY i % 2, i DESC"
        for last in ("i", "nullif(i, 19999)")
    ]
    assert grader.grade_together(TASK, answers, gold).scores == [1, 0]
    monkeypatch.setattr("tthe.domains.sql.grader.MOST_VALUES", 30_000)
    assert "too many to compare" in grader.fault(TASK, gold)
