"""Numbers and tables as people read them."""

import math
from collections.abc import Iterable, Sequence


def percent(score: float | None) -> str:
    return "-" if score is None else f"{score:.1%}"


def points(gain: float) -> str:
    """A difference of two scores, in whole percentage points."""
    return f"{round(100 * gain):+}".replace("+0", "0")


def money(dollars: float | None) -> str:
    """One answer can cost a hundredth of a cent."""
    if dollars is None:
        return "-"
    places = 2 if dollars >= 0.1 or dollars <= 0 else 1 - math.floor(math.log10(dollars))
    return f"${dollars:,.{places}f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("ch") else "s")


def columns(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [list(heading), *([" ".join(str(cell).split()) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
