"""What a reader makes of a batch's tables, kept so that a long run is decoded only once."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from tthe import __version__
from tthe.models.types import Usage
from tthe.runs.history import Link
from tthe.runs.tables import COMMITS
from tthe.store.store import digest_area
from tthe.store.tables import R, Table
from tthe.util.values import digest, sha256

SHORT_RUN = 20
"""So many batches are quick to read afresh."""
COUNTS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")

Spending = dict[str, tuple[str, int, int, int, int]]
"""By the start of a cache key, so that each counts once: the role and `Usage`'s four counts."""


def spending(usages: Iterable[Usage]) -> Spending:
    return {
        u.key[:16]: (
            u.role,
            u.input_tokens,
            u.output_tokens,
            u.cache_read_tokens,
            u.cache_write_tokens,
        )
        for u in usages
    }


def merged(parts: Iterable[Spending]) -> Spending:
    return {key: row for part in parts for key, row in part.items()}


def by_role(spent: Spending) -> dict[str, tuple[int, Usage]]:
    """The number of calls, and their total."""
    rows: dict[str, list[tuple[int, ...]]] = {}
    for row in spent.values():
        rows.setdefault(row[0], []).append(row[1:])
    totals = {}
    for role, own in sorted(rows.items()):
        counts = dict(zip(COUNTS, map(sum, zip(*own, strict=True)), strict=True))
        totals[role] = len(own), Usage(key="", role=role, **counts)
    return totals


def digested(
    link: Link,
    row: type[R],
    make: Callable[[], R],
    tables: Sequence[Table[Any]],
    given: Sequence[object] = (),
) -> R:
    """`make` may depend on the commit, on `tables` besides those behind it, and on `given`."""
    if link.batch < SHORT_RUN:
        return make()
    partition = link.partition
    files = [partition.file(table) for table in (COMMITS, *tables)]
    key = digest(code_of(row), partition.experiment, link.batch, link.stale, files, given)
    found = partition.store.files.derived(digest_area(tables), key, lambda: make().model_dump())
    return row.model_validate(found)


@cache
def code_of(row: type) -> str:
    """Changes with the release, and with the module that defines `row`."""
    return digest(__version__, row.__name__, sha256(Path(inspect.getfile(row)).read_bytes()))
