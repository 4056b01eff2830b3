"""The `meaning` rule: whether rows are the expected ones, in some order of their columns."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

Value = int | float | str | None
Row = tuple[Value, ...]

TOLERANCE = 2e-9
"""Relative. Values arrive rounded to ten digits, and neighbouring roundings must still match."""
NOISE = 1e-9
"""What is left of a sum of floats that should be zero."""
MOST_TRIES = 100_000
"""Of pairings of columns. Only a contrived table of near-identical columns needs more."""


class Place(NamedTuple):
    """A stretch of a result, to be filled in any order with rows from `allowed`."""

    length: int
    allowed: Counter[Row]


class Expected:
    def __init__(self, places: Sequence[Place]) -> None:
        rows = [row for place in places for row in place.allowed.elements()]
        self._numbers = sorted({v for row in rows for v in row if isinstance(v, int | float)})
        self._spellings = _spellings(self._numbers)
        self._columns = self._spelled(rows)
        self._of_allowed = [n for n, p in enumerate(places) for _ in range(p.allowed.total())]
        self._of_position = [n for n, place in enumerate(places) for _ in range(place.length)]

    def is_met_by(self, rows: Sequence[Row]) -> bool:
        columns = self._spelled(rows)
        if (len(rows), len(columns)) != (len(self._of_position), len(self._columns)):
            return False
        return not rows or any(islice(self._pairings(columns), MOST_TRIES))

    def _pairings(self, columns: list[Row]) -> Iterator[bool]:
        """Gives each expected column one of `columns`, depth first, and says when all have one.

        Rows carry a number that is equal where their place and their values so far are equal.
        """
        todo = [(columns, self._of_allowed, self._of_position, iter(dict.fromkeys(columns)))]
        while todo:
            free, allowed, given, choices = todo[-1]
            if (column := next(choices, None)) is None:
                todo.pop()
                continue
            wanted = list(zip(allowed, self._columns[len(todo) - 1], strict=True))
            found = list(zip(given, column, strict=True))
            fits = Counter(found) <= Counter(wanted)
            yield fits and len(free) == 1
            if fits and len(free) > 1:
                numbers, rest = {pair: n for n, pair in enumerate(wanted)}, list(free)
                rest.remove(column)
                allowed, given = ([numbers[pair] for pair in own] for own in (wanted, found))
                todo.append((rest, allowed, given, iter(dict.fromkeys(rest))))

    def _spelled(self, rows: Sequence[Row]) -> list[Row]:
        """As columns, with each number replaced by the expected one that it is near."""
        return [tuple(map(self._spelling, column)) for column in zip(*rows, strict=True)]

    def _spelling(self, value: Value) -> Value:
        if not isinstance(value, int | float):
            return value
        if value in self._spellings:
            return self._spellings[value]
        place = bisect_left(self._numbers, value)
        near = [n for n in self._numbers[max(place - 1, 0) : place + 1] if _is_near(n, value)]
        return self._spellings[min(near, key=lambda n: abs(n - value))] if near else value


def _spellings(numbers: Sequence[float]) -> dict[float, float]:
    """One for all of the sorted `numbers` that are near the first of them."""
    spellings, first = {}, math.nan
    for number in numbers:
        first = first if _is_near(first, number) else number
        spellings[number] = first
    return spellings


def _is_near(one: float, other: float) -> bool:
    """Two whole numbers, such as ids and counts, are compared exactly."""
    if isinstance(one, int) and isinstance(other, int):
        return one == other
    return math.isclose(one, other, rel_tol=TOLERANCE, abs_tol=0 if one and other else NOISE)
