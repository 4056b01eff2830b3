"""Drawing random values that keep a shape's constraints."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from tthe.domains.programming.inputs.constraints import INDEX, Relation
from tthe.domains.programming.inputs.formulas import evaluate, formula
from tthe.domains.programming.inputs.shapes import Shape, Values, Variable, chars
from tthe.domains.programming.inputs.traits import (
    CONNECTED,
    DISTINCT,
    SIMPLE,
    SORTED,
    Trait,
    traits_of,
)

ITEMS = 1_000_000
"""An input with more numbers and characters than this is oversized."""

Bounds = tuple[int, int]


class Stuck(Exception):
    """The values drawn so far leave no valid choice, or the input would be oversized."""


@dataclass(frozen=True)
class Scale:
    size: int
    """How far sizes go above their least value."""
    spread: int | None
    """How far other numbers go from zero, or from their nearest bound. None: anywhere."""
    largest: bool = False
    """Sizes are as large as allowed, and with no spread, so are the other scalars."""


class Drawer:
    def __init__(self, statement: str, shape: Shape, relations: Sequence[Relation]) -> None:
        self._shape, self._relations = shape, relations
        self._seen = {variable.name: shape.seen(variable.name) for variable in shape.variables}
        formulas = [formula(size) for variable in shape.variables for size in variable.sizes]
        self._sizes = {name for found in formulas if found for name in found.names}
        self._sizes |= {variable.name for variable in shape.variables if variable.measures}
        self._stated = {name for relation in relations for name in relation.names}
        self._tables: dict[str, list[Variable]] = {}
        for variable in shape.variables:
            if variable.sizes:
                self._tables.setdefault(variable.table, []).append(variable)
        self.traits = {
            table: traits_of(statement, [self._rows(columns, e) for e in shape.examples])
            for table, columns in self._tables.items()
            if len(columns[0].sizes) == 1
        }

    @staticmethod
    def _rows(columns: Sequence[Variable], values: Values) -> list[tuple[Any, ...]]:
        written = [column for column in columns if not column.measures]
        cells = [
            [str(item) if column.kind == "other" else item for item in values[column.name]]
            for column in written
        ]
        return list(zip(*cells, strict=True))

    def draw(self, random: Random, scale: Scale) -> Values:
        """Raises `Stuck`, after which another try may succeed."""
        values: Values = {}
        scalars = [variable for variable in self._shape.variables if not variable.sizes]
        for variable in scalars:
            if variable.kind == "integer":
                values[variable.name] = self._scalar(variable.name, values, random, scale)
        if not all(r.holds(values) for r in self._relations if r.names <= values.keys()):
            raise Stuck
        if sum(self._items(variable, values, scale) for variable in self._shape.variables) > ITEMS:
            raise Stuck
        known = dict(values)
        for variable in scalars:
            if variable.kind != "integer":
                values[variable.name] = self._maker(variable, known, random, scale)(known)
        for table, columns in self._tables.items():
            values |= self._table(columns, self.traits.get(table, set()), known, random, scale)
        return values

    def _items(self, variable: Variable, scalars: Values, scale: Scale) -> int:
        count = math.prod(evaluate(size, scalars) for size in variable.sizes)
        if variable.kind != "text":
            return count
        length = chars(variable.name)
        return count * int(scalars.get(length) or self._window(length, scalars, scale)[1])

    def _scalar(self, name: str, known: Values, random: Random, scale: Scale) -> int:
        low, high = self._window(name, known, scale)
        if scale.largest and (name in self._sizes or scale.spread is None):
            return high
        return random.randint(low, high)

    def _bounds(self, name: str, known: Values) -> Bounds:
        """Where the statement gives no bound, the public tests' values are not exceeded."""
        lows, highs = _limits(name, self._relations, known)
        seen = self._seen[name] or [0]
        low = max(lows) if lows else min(*seen, *highs, seen[0])
        high = min(highs) if highs else max(*seen, low)
        if low > high:
            raise Stuck
        return low, high

    def _window(self, name: str, known: Values, scale: Scale, room: int = 0) -> Bounds:
        low, high = self._bounds(name, known)
        if name in self._sizes:
            return low, min(high, low + scale.size)
        if scale.spread is None:
            return low, high
        middle, spread = min(max(0, low), high), max(scale.spread, room)
        return max(low, middle - spread), min(high, middle + spread)

    def _maker(
        self, variable: Variable, known: Values, random: Random, scale: Scale, room: int = 0
    ) -> Callable[[Values], Any]:
        """Makes one item, given the row so far."""
        name, seen = variable.name, self._seen[variable.name]
        if variable.kind == "text" and chars(name) in self._stated:
            letters = sorted(set("".join(seen))) or ["a"]
            if not room and random.random() < 0.5:
                letters = random.sample(letters, min(len(letters), random.randint(2, 3)))
            return lambda row: "".join(random.choices(letters, k=row[chars(name)]))
        if variable.kind != "integer":
            return lambda _: random.choice(seen)
        by_row = [r for r in self._relations if name in r.names and r.names - {name} - {*known}]
        low, high = self._window(name, known, scale, room)
        if not by_row:
            return lambda _: random.randint(low, high)
        # A bound that depends on the row replaces the one that was taken from the examples.
        open_ended = not _limits(name, self._relations, known)[1]

        def make(row: Values) -> int:
            lows, highs = _limits(name, by_row, row)
            least, most = max([low, *lows]), min(highs if open_ended and highs else [high, *highs])
            return random.randint(least, max(least, most))

        return make

    def _table(
        self,
        columns: Sequence[Variable],
        traits: set[Trait],
        known: Values,
        random: Random,
        scale: Scale,
    ) -> Values:
        sizes = [evaluate(size, known) for size in columns[0].sizes]
        first, room = columns[0], 2 * sizes[0] if traits - {SORTED} else 0
        if min(sizes) < 0:
            raise Stuck
        makers = {c.name: self._maker(c, known, random, scale, room) for c in columns}
        if len(sizes) > 1:
            return {first.name: _nested(sizes, lambda: makers[first.name](known))}
        here = {*makers, *known, INDEX}
        checks = [r for r in self._relations if r.names & makers.keys() and r.names <= here]
        checks = [r for r in checks if not _is_bound(r, known)]
        fixed = self._fixed(columns, traits, sizes[0], known, random, scale, bool(checks))
        rows = _Rows(makers, checks, traits, {**known}, first.first).fill(sizes[0], fixed)
        if SORTED in traits and not any(INDEX in check.names for check in checks):
            rows.sort(key=lambda row: row[0])
        return {name: [row[n] for row in rows] for n, name in enumerate(makers)}

    def _fixed(
        self,
        columns: Sequence[Variable],
        traits: set[Trait],
        count: int,
        known: Values,
        random: Random,
        scale: Scale,
        checked: bool,
    ) -> list[tuple[int, ...]]:
        """Beginnings of rows that chance would not find: a spanning tree, or a permutation."""
        if any(column.kind != "integer" or column.measures for column in columns[:2]):
            return []
        if CONNECTED in traits:
            (low, _), (_, high) = (self._bounds(column.name, known) for column in columns[:2])
            if high - low > count:
                raise Stuck
            return [(random.randint(low, node - 1), node) for node in range(low + 1, high + 1)]
        if DISTINCT in traits and len(columns) == 1 and not checked:
            low, high = self._window(columns[0].name, known, scale, 2 * count)
            if high - low < 4 * count:
                pool = range(low, high + 1)
                return [(item,) for item in random.sample(pool, min(count, len(pool)))]
        return []


@dataclass
class _Rows:
    makers: dict[str, Callable[[Values], Any]]
    checks: Sequence[Relation]
    traits: set[Trait]
    scope: Values
    first: int

    def fill(self, count: int, fixed: Sequence[tuple[int, ...]]) -> list[tuple[Any, ...]]:
        if not (self.checks or self.traits - {SORTED}) and len(self.makers) == 1:
            [make] = self.makers.values()
            return [(make(self.scope),) for _ in range(count)]
        taken: set[Any] = set()
        return [self._row(n, fixed[n] if n < len(fixed) else (), taken) for n in range(count)]

    def _row(self, position: int, start: Sequence[int], taken: set[Any]) -> tuple[Any, ...]:
        for _ in range(50):
            scope = {INDEX: self.first + position, **self.scope}
            for n, (name, make) in enumerate(self.makers.items()):
                scope[name] = start[n] if n < len(start) else make(scope)
            row = tuple(scope[name] for name in self.makers)
            if all(check.holds(scope) for check in self.checks) and self._is_new(row, taken):
                return row
        raise Stuck

    def _is_new(self, row: tuple[Any, ...], taken: set[Any]) -> bool:
        if self.traits & {SIMPLE, CONNECTED}:
            key: Any = frozenset(row[:2])
            if len(key) < 2:
                return False
        elif DISTINCT in self.traits:
            key = repr(row)
        else:
            return True
        is_new = key not in taken
        taken.add(key)
        return is_new


def _is_bound(relation: Relation, known: Values) -> bool:
    """Whether it only puts one variable above or below a number that is already known."""
    sides = ((relation.left, relation.right), (relation.right, relation.left))
    bare = any(one.text in one.names and other.names <= known.keys() for one, other in sides)
    return bare and relation.sign != "!="


def _limits(name: str, relations: Sequence[Relation], known: Values) -> tuple[list[int], list[int]]:
    lows: list[int] = []
    highs: list[int] = []
    for relation in relations:
        left, sign, right = relation.left, relation.sign, relation.right
        for one, other, limits, step in ((left, right, highs, -1), (right, left, lows, 1)):
            if one.text == name and sign != "!=" and other.names <= known.keys():
                limit = other.value(known)
                limits.append(limit + step if sign == "<" else limit)
                if sign == "==":
                    (lows if limits is highs else highs).append(limit)
    return lows, highs


def _nested(sizes: Sequence[int], make: Callable[[], Any]) -> Any:
    return [_nested(sizes[1:], make) for _ in range(sizes[0])] if sizes else make()
