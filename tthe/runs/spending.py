"""What evolution used, counted from its tables: each cache key once, whoever paid for it."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from tthe.models.types import Usage
from tthe.runs import tables
from tthe.store.store import Partition
from tthe.store.tables import Table

SPENDERS: tuple[Table[Any], ...] = (
    tables.TRACES,
    tables.SIGNALS,
    tables.CASES,
    tables.CANDIDATES,
    tables.CANDIDATE_TRACES,
    tables.CANDIDATE_SIGNALS,
    tables.CANDIDATE_CASES,
    tables.VERDICTS,
)


def usage_in(partition: Partition, table: Table[Any]) -> Iterator[Usage]:
    rows = partition.find(table) or []
    if table is tables.VERDICTS and rows:
        check = rows[0].recheck
        rows += rows[0].rulings + (check.rulings + check.solves if check else [])
    return (usage for row in rows for usage in row.usage)


def evolution_usage(partitions: Iterable[Partition]) -> Iterator[Usage]:
    """The seed harness's traces are left out: they only measure."""
    return (u for partition in partitions for t in SPENDERS for u in usage_in(partition, t))


def tokens_by_role(usages: Iterable[Usage]) -> dict[str, int]:
    totals: Counter[str] = Counter()
    for usage in {usage.key: usage for usage in usages}.values():
        totals[usage.role] += usage.tokens
    return dict(sorted(totals.items()))
