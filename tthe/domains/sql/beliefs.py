"""How likely each outcome is to be right, from evidence that needs no model.

A conditional logit: each outcome's features are weighed, and the outcomes compete with each other
and with "none is right". `python -m benchmarks.sql_selection` fits and measures the weights.
"""

import math
from collections.abc import Mapping, Sequence

from sqlglot import exp

from tthe.domains.evidence import FAILED, Option
from tthe.domains.sql.databases import Dialect, recorded_result
from tthe.domains.sql.syntax import parsed
from tthe.domains.sql.text import words, words_in_order

Features = dict[str, float]

WEIGHTS: Features = {
    "runs": -0.41,
    "support": 1.0,
    "blank_result": -0.66,
    "absent_literal": -0.99,
    "columns": -0.42,
    "columns_out_of_order": -1.44,
    "tables": 1.18,
}
COUNTING_WORDS = "many number count"


def beliefs(
    question: str, options: Sequence[Option], dialect: Dialect, weights: Mapping[str, float]
) -> list[float]:
    found = features(question, options, dialect)
    scores = [sum(weights[name] * own[name] for name in own) if own else -math.inf for own in found]
    top = max([0.0, *scores])
    odds = [math.exp(score - top) for score in scores]
    return [own / (math.exp(-top) + sum(odds)) for own in odds]


def features(question: str, options: Sequence[Option], dialect: Dialect) -> list[Features]:
    """Each feature is relative to the mean of the outcomes that ran. A failed one has none."""
    found = [
        {}
        if option.outcome.key == FAILED
        else {**_of_result(option), **_of_query(question, option.answer, dialect)}
        for option in options
    ]
    ran = [own for own in found if own]
    means = {name: sum(own[name] for own in ran) / len(ran) for name in next(iter(ran), ())}
    return [own and {"runs": 1.0, **{n: own[n] - means[n] for n in own}} for own in found]


def _of_result(option: Option) -> Features:
    result = recorded_result(option.outcome)
    failed = {signal.name for signal in option.signals if signal.passed is False}
    return {
        "support": option.support,
        "blank_result": "shape" in failed,
        "absent_literal": "literals" in failed,
        "columns": math.log(len(result.columns)),
    }


def _of_query(question: str, query: str, dialect: Dialect) -> Features:
    """A query that sqlglot cannot read counts as one of one table, in the right order."""
    tree = parsed(query, dialect)
    selected = [_column_words(item) for item in tree.selects] if tree else []
    return {
        "columns_out_of_order": _out_of_order(selected, words_in_order(question)),
        "tables": math.log1p(len(list(tree.find_all(exp.Table))) if tree else 1),
    }


def _column_words(item: exp.Expr) -> set[str]:
    names = [column.name for column in item.find_all(exp.Column)]
    return words(" ".join([*names, COUNTING_WORDS if item.find(exp.Count) else ""]))


def _out_of_order(selected: Sequence[set[str]], asked: Sequence[str]) -> bool:
    """Whether the question mentions the columns in another order, by the words they don't share."""
    places = []
    for own in selected:
        telling = own.difference(*(other for other in selected if other is not own))
        places += [index for index, word in enumerate(asked) if word in telling][:1]
    return places != sorted(places)
