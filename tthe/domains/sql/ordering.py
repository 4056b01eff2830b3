"""The order that a gold query asks for, and which of its rows are tied in it.

The sort keys need not be among the columns, so the engine finds the ties. It sorts twice more,
breaking them one way and then the other: rows that change places were tied.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tthe.domains.sql.databases import Dialect
from tthe.domains.sql.matching import Place, Row
from tthe.domains.sql.text import outermost, without_comments

TIED_ROWS = 10_000
"""How far past a LIMIT a tie is followed."""

_ORDER = re.compile(r"\border\s+by\b", re.IGNORECASE)
_CUT = re.compile(r"\blimit\b|\bfetch\s+(first|next)\b|\boffset\s+\d|$", re.IGNORECASE)
_OFFSET = re.compile(r"\boffset\s+(\d+)|\blimit\s+(\d+)\s*,", re.IGNORECASE)


@dataclass(frozen=True)
class Ordering:
    sorted_query: str
    """Up to the end of its ORDER BY."""
    offset: int
    is_cut: bool
    """Whether a LIMIT or the like follows."""

    def tie_breaks(self, width: int, count: int) -> list[str]:
        ways = ("ASC NULLS FIRST", "DESC NULLS LAST")
        keys = ["".join(f", {n + 1} {way}" for n in range(width)) for way in ways]
        return [f"{self.sorted_query}{own} LIMIT {self.offset + count + TIED_ROWS}" for own in keys]

    def places(self, rising: Sequence[Row], falling: Sequence[Row], count: int) -> Iterator[Place]:
        """The ties among the `count` rows that the query keeps, from its two tie-breaks."""
        for start, end in _ties(rising, falling):
            if (kept := min(end, self.offset + count) - max(start, self.offset)) > 0:
                # The two hold different rows only of a tie whose end they do not reach.
                yield Place(kept, Counter(rising[start:end]) | Counter(falling[start:end]))


def ordering(query: str, dialect: Dialect) -> Ordering | None:
    """None where the query as a whole has no ORDER BY."""
    text = without_comments(query, dialect).strip("; \t\r\n")
    while re.fullmatch(r"\(_*\)", outer := outermost(text, dialect)):
        text = text[1:-1].strip()
    order = _ORDER.search(outer)
    if not (order and (cut := _CUT.search(outer, order.end()))):
        return None
    offset = _OFFSET.search(outer, cut.start())
    skipped = int(offset[1] or offset[2]) if offset else 0
    return Ordering(text[: cut.start()], skipped, is_cut=bool(cut[0]))


def _ties(rising: Sequence[Row], falling: Sequence[Row]) -> Iterator[tuple[int, int]]:
    """A tie ends wherever both have listed the same rows."""
    lead: dict[Row, int] = {}
    start, last = 0, min(len(rising), len(falling))
    for end, pair in enumerate(zip(rising, falling, strict=False), 1):
        for row, step in zip(pair, (1, -1), strict=True):
            if total := lead.pop(row, 0) + step:
                lead[row] = total
        if not lead or end == last:
            yield start, end
            start = end
