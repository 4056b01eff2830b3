"""Properties of a list that statements give in words: distinct, sorted, a tree."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

Rows = Sequence[tuple[Any, ...]]


@dataclass(frozen=True)
class Trait:
    words: str
    holds: Callable[[Rows], bool]

    def mentioned(self, text: str) -> bool:
        return re.search(self.words, text, re.IGNORECASE) is not None


def _simple(rows: Rows) -> bool:
    ends = {frozenset(row[:2]) for row in rows}
    return len(ends) == len(rows) and all(len(pair) == 2 for pair in ends)


def _connected(rows: Rows) -> bool:
    if not _simple(rows) or not all(isinstance(end, int) for row in rows for end in row[:2]):
        return False
    parts: dict[int, set[int]] = {end: {end} for row in rows for end in row[:2]}
    for left, right, *_ in rows:
        joined = parts[left] | parts[right]
        parts.update(dict.fromkeys(joined, joined))
    return all(len(part) == max(parts) - min(parts) + 1 for part in parts.values())


DISTINCT = Trait(
    r"distinct|unique|permutation|strictly|pairwise|duplicate|\.\.\. *<(?!=)|[)j}] *!= *[(\w]+_",
    lambda rows: len(set(rows)) == len(rows),
)
SORTED = Trait(
    r"sorted|increasing|ascending|non-decreasing|\.\.\. *<",
    lambda rows: (
        all(isinstance(row[0], int) for row in rows)
        and [row[0] for row in rows] == sorted(row[0] for row in rows)
    ),
)
SIMPLE = Trait(r"\bsimple\b|self-loop|multi-edge|repeated edge|multiple edge", _simple)
CONNECTED = Trait(r"\btree\b|\bconnected\b", _connected)


def traits_of(statement: str, examples: Sequence[Rows]) -> set[Trait]:
    """Those that the statement mentions and every example has.

    One that holds by chance only narrows what is generated, and so does no harm.
    """
    return {
        trait
        for trait in (DISTINCT, SORTED, SIMPLE, CONNECTED)
        if trait.mentioned(statement) and any(examples) and all(map(trait.holds, examples))
    }
