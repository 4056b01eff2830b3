"""The smallest difference that judges are shown, and the `signals` judge's beliefs."""

from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.domains.sql.support import TASK, option
from tthe.domains.sql.clauses import clauses
from tthe.domains.sql.schema import Relation
from tthe.tasks.types import Task

TABLES = [Relation("a", "a", "", ("x", "y")), Relation("b", "b", "", ("x", "z"))]
OSLO = "SELECT name FROM customers WHERE city = 'Oslo'"


def difference(domain, *answers):
    return domain.difference(TASK, [option(domain, answer) for answer in answers]).splitlines()


def test_the_difference_names_rows_and_clauses(shop):
    assert difference(shop, OSLO, "SELECT nope", "select c.NAME from Customers c") == [
        "Rows that Answers 1 and 3 share: 2.",
        'Rows that only Answer 3 returns: ["Chen"]',
        "WHERE differs:",
        "  Answer 1: city = 'Oslo'",
        "  Answer 3: (none)",
    ]


@pytest.mark.parametrize(
    ("other", "how"),
    [
        ("DISTINCT city FROM customers ORDER BY 1", "other repeats of them (2 rows against 3)"),
        ("city FROM customers ORDER BY 1 DESC", "the rows in another order"),
    ],
)
def test_a_difference_in_order_or_repeats_alone_is_named(shop, other, how):
    lines = difference(shop, "SELECT city FROM customers ORDER BY 1", f"SELECT {other}")
    assert lines[0] == f"Answer 2 returns the rows of Answer 1, with {how}."


def test_answers_that_differ_in_columns_alone_are_not_compared_by_rows(open_domain, sqlite_shop):
    shop = open_domain(sqlite_shop, match="bird")
    answers = [OSLO.replace("name", columns) for columns in ("id, name", "name", "name, id")]
    assert difference(shop, *answers)[:4] == [
        "Number of columns: Answer 1 has 2, Answer 2 has 1, Answer 3 has 2.",
        'Answer 1 returns the rows of Answer 2, with the further columns ["id"].',
        "Answer 3 returns the rows of Answer 1, with columns reordered.",
        "SELECT differs:",
    ]


def test_a_difference_far_down_a_long_result_is_found(shop):
    count = "WITH n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < {}) SELECT i FROM n"
    lines = difference(shop, count.format(5000), count.format(5001))
    assert "Rows that only Answer 2 returns: [5001]" in lines


def test_a_compound_query_is_compared_too(shop):
    assert difference(shop, OSLO, f"{OSLO} EXCEPT SELECT 'Ada'")[-3:] == [
        "UNION, INTERSECT or EXCEPT differs:",
        "  Answer 1: (none)",
        "  Answer 2: EXCEPT SELECT 'Ada'",
    ]


@pytest.mark.parametrize(
    ("one", "other", "differing"),
    [
        ("SELECT x FROM a ORDER BY y", 'select `X` from "A" as t order by t.Y asc', []),
        ("SELECT x FROM a WHERE y = 'Hi'", 'SELECT x FROM a WHERE "Hi" = y', []),
        ("SELECT 1 FROM a JOIN b ON a.x = b.x", "SELECT 1 FROM b INNER JOIN a ON b.x = a.x", []),
        ("SELECT x FROM a WHERE y = 'Hi'", 'SELECT x FROM a WHERE y = "hi"', ["WHERE"]),
        ("SELECT x FROM a WHERE y = 'x'", 'SELECT x FROM a WHERE y = "x"', ["WHERE"]),
        ("SELECT x FROM a ORDER BY y", "SELECT x FROM a ORDER BY y DESC", ["ORDER BY"]),
        ("SELECT x FROM a", "SELECT DISTINCT x FROM a LIMIT 1", ["SELECT", "LIMIT"]),
        ("SELECT * FROM a JOIN b ON a.x = z", "SELECT * FROM b JOIN a ON a.x = z", ["FROM"]),
        ("SELECT 1 FROM a LEFT JOIN b ON y = z", "SELECT 1 FROM b LEFT JOIN a ON y = z", ["FROM"]),
        ("SELECT p.x FROM a p, a q", "SELECT q.x FROM a p, a q", ["SELECT"]),
    ],
)
def test_clauses_differ_in_meaning_and_not_in_spelling(one, other, differing):
    first, second = (clauses(query, "sqlite", TABLES) for query in (one, other))
    assert [name for name in first if first[name] != second[name]] == differing


def test_postgres_tells_quoted_names_apart():
    spelled = [clauses(f"SELECT {x} FROM a", "postgres", TABLES) for x in ('"x"', "X", '"X"')]
    assert spelled[0] == spelled[1] != spelled[2]


@pytest.mark.parametrize(
    "worse",
    [
        "SELECT name, city FROM customers WHERE city = 'oslo'",
        "SELECT name, city FROM customers WHERE id < 0",
        "SELECT nope",
    ],
)
def test_each_doubt_lowers_a_belief(shop, worse):
    task = Task("1", "Give the names and cities of the customers in Oslo.")
    options = [option(shop, answer) for answer in (OSLO.replace("name", "name, city"), worse)]
    sound, doubted = shop.beliefs(task, options)
    assert sound > doubted >= 0


def test_a_needless_join_earns_no_belief(shop):
    joined = "SELECT name FROM customers, orders WHERE city = 'Lima'"
    assert len(set(shop.beliefs(TASK, [option(shop, OSLO), option(shop, joined)]))) == 1


def test_beliefs_follow_support_and_neither_order_nor_comments(shop):
    answers = {OSLO: 0.6, OSLO.replace("Oslo", "Lima") + " -- JOIN orders": 0.3, "SELEC": 0.1}
    options = [option(shop, answer, support=support) for answer, support in answers.items()]
    beliefs = shop.beliefs(TASK, options)
    assert beliefs[0] > beliefs[1] > beliefs[2] == 0
    for order in permutations(range(3)):
        shuffled = shop.beliefs(TASK, [options[index] for index in order])
        assert shuffled == pytest.approx([beliefs[index] for index in order])
    assert shop.beliefs(TASK, options[2:]) == [0]


@pytest.mark.parametrize(
    "answer",
    [
        "VALUES (1)",
        "SELECT 1" + " + 1" * 900,
        "SELECT " + "(" * 60 + "1" + ")" * 60,
        " UNION ".join(["SELECT 1"] * 400),
        "SELECT 1 FROM customers WHERE " + " OR ".join(f"name = '{n}'" for n in range(900)),
    ],
    ids=lambda answer: answer[:20],
)
def test_a_query_too_odd_to_parse_is_still_judged(shop, answer):
    options = [option(shop, OSLO), option(shop, answer)]
    assert "only Answer 1" in shop.difference(TASK, options)
    assert all(0 < belief <= 1 for belief in shop.beliefs(TASK, options))


PIECES = 'SELECT FROM WHERE JOIN ON UNION WITH AS IN LIKE ( ) , = * a b a.x y "y" "q" \'t\' 1'


@given(st.lists(st.sampled_from(PIECES.split()), max_size=12))
def test_any_text_has_all_clauses_or_none(pieces):
    found = clauses(" ".join(["SELECT", *pieces]), "sqlite", TABLES)
    assert found is None or list(found) == list(clauses("SELECT 1", "sqlite", TABLES))
