"""Metadata for the Dagster UI. What a user or a model wrote stays text there."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from statistics import fmean
from typing import Any

import dagster as dg

from tthe.assets.partitions import asset_url
from tthe.runs.spending import tokens_by_role, usage_in
from tthe.store.store import Partition
from tthe.store.tables import Table
from tthe.util.formatting import percent
from tthe.util.values import head_and_tail

CELL_CHARACTERS = 600
BLOCK_CHARACTERS = 40_000


def as_table(rows: Iterable[Mapping[str, Any]]) -> dg.MetadataValue[Any]:
    records = [dg.TableRecord({key: _cell(value) for key, value in row.items()}) for row in rows]
    return dg.MetadataValue.table(records) if records else dg.MetadataValue.text("none")


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    if isinstance(value, float):
        return f"{value:.2f}"
    return "" if value is None else head_and_tail(str(value), CELL_CHARACTERS)


def fenced(text: str, language: str = "") -> str:
    """Markdown, with a fence that is longer than any inside the text."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", text))])
    return f"{fence}{language}\n{head_and_tail(text, BLOCK_CHARACTERS)}\n{fence}"


def as_block(text: str, language: str = "") -> dg.MetadataValue[Any]:
    return dg.MetadataValue.md(fenced(text, language))


def link_to(asset: str, partition: Partition, batch: int | None = None) -> dg.MetadataValue[Any]:
    """In the same experiment, which a click in Dagster's own graph would not keep."""
    url = asset_url(asset, partition.experiment, partition.batch if batch is None else batch)
    return dg.MetadataValue.url(url)


def mean_of(scores: Iterable[float | None]) -> str:
    known = [score for score in scores if score is not None]
    return f"{percent(fmean(known))} of {len(known)}" if known else "no labels"


def tally(values: Iterable[str]) -> str:
    return ", ".join(f"{count} {value}" for value, count in Counter(values).most_common())


def tokens(partition: Partition, *tables: Table[Any]) -> dict[str, int]:
    totals = tokens_by_role(usage for table in tables for usage in usage_in(partition, table))
    return {f"{role} tokens": count for role, count in totals.items()}
