"""A run's or a study's tables as DataFrames, and as an in-memory DuckDB database.

Only what is current is read: the revisions that each batch's latest commit rests on, and the
scores of that commit against the latest labels. Stale and uncommitted batches are left out.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from tthe.errors import BadInput
from tthe.evolution.observe import read_trace
from tthe.harness.stored import get_harness
from tthe.harness.trace import Trace
from tthe.home import Home
from tthe.report.subject import Subject, find_subject
from tthe.runs.arrivals import SERVED
from tthe.runs.history import DECISIONS, Link, current_links, decisions
from tthe.runs.tables import BEHIND_A_COMMIT, COMMITS, SEED_TRACES
from tthe.scoring.score import SERVED_SCORES, current_scores
from tthe.scoring.tables import GOLD_CHECKS, LABELS, SCORES
from tthe.store.store import Partition
from tthe.store.tables import Table
from tthe.study.plan import CONTROL_ANSWERS, FROZEN_ANSWERS, basis_of
from tthe.study.scores import ARM_SCORES, current_arm_scores

Reader = Callable[[Partition, Table[Any]], Sequence[Any] | None]


def _once_scored(partition: Partition, table: Table[Any]) -> Sequence[Any] | None:
    return partition.find(table) if current_scores(partition) else None


def _on_this_basis(partition: Partition, table: Table[Any]) -> Sequence[Any]:
    return [row for row in partition.find(table) or () if row.basis == basis_of(partition)]


READERS: dict[Table[Any], Reader] = {
    **dict.fromkeys((*BEHIND_A_COMMIT, COMMITS, SEED_TRACES, SERVED, LABELS), Partition.find),
    **dict.fromkeys((GOLD_CHECKS, SCORES, SERVED_SCORES), _once_scored),
    **dict.fromkeys((CONTROL_ANSWERS, FROZEN_ANSWERS), _on_this_basis),
    ARM_SCORES: lambda partition, _: current_arm_scores(partition),
}
TABLES = tuple(table.name for table in (*READERS, DECISIONS))
VIEWS = ("scores", "answers", "beliefs", "casebook", "signals", "gates", "usage")


class Results:
    """`results["scores"]` is a DataFrame of a table or a view. It is read once, on first use."""

    def __init__(self, subject: Subject) -> None:
        self._subject, self._store = subject, subject.store
        self.runs = subject.runs
        self.names = (*TABLES, *VIEWS)

    def __getitem__(self, name: str) -> pd.DataFrame:
        if name not in self.names:
            raise BadInput(f"There is no table or view `{name}`. Use {', '.join(self.names)}.")
        return self.sql(f"FROM {name}")

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __repr__(self) -> str:
        from tthe.report import terminal

        show = terminal.show_study if self._subject.is_study else terminal.show_run
        return show(self._subject)[1]

    def _repr_html_(self) -> str:
        from tthe.report.html import notebook_view

        return notebook_view(self._subject, self.names)

    def sql(self, query: str, parameters: Sequence[object] = ()) -> pd.DataFrame:
        with self._database.cursor() as cursor:
            return cursor.execute(query, parameters).df()

    def connect(self) -> duckdb.DuckDBPyConnection:
        """A new database of your own, with the store as it is now. It can reach no file or host."""
        database = duckdb.connect(config={"temp_directory": ""})
        for name, table in self._arrow_tables():
            database.from_arrow(table).create(name)
        database.execute(files("tthe.report").joinpath("views.sql").read_text(encoding="utf-8"))
        database.execute("SET enable_external_access = false; SET lock_configuration = true")
        return database

    def source(self, harness: str) -> str:
        return get_harness(self._store, harness).listing()

    def trace(self, key: str) -> Trace:
        return read_trace(self._store, key)

    @cached_property
    def _database(self) -> duckdb.DuckDBPyConnection:
        return self.connect()

    def _arrow_tables(self) -> Iterator[tuple[str, Any]]:
        chain: list[Link] = [link for run in self.runs for link in current_links(self._store, run)]
        for table, read in READERS.items():
            found = [(k.partition, row) for k in chain for row in read(k.partition, table) or ()]
            arrow = _arrow(table, [(partition.experiment, row) for partition, row in found])
            # A case can come up again in later batches than its own.
            arrow = arrow.rename_columns(
                [{"batch": "task_batch"}.get(n, n) for n in arrow.column_names]
            )
            batches = pa.array([partition.batch for partition, _ in found], pa.int64())
            yield table.name, arrow.add_column(1, "batch", batches)
        made = [(run, row) for run in self.runs for row in decisions(self._store, run)]
        yield DECISIONS.name, _arrow(DECISIONS, made)


def _arrow(table: Table[Any], rows: Sequence[tuple[str, Any]]) -> Any:
    """With the store's own column types, so that an empty table has them too."""
    arrow = pq.read_table(pa.BufferReader(table.encode([row for _, row in rows])))
    return arrow.add_column(0, "experiment", pa.array([run for run, _ in rows], pa.string()))


def open_results(
    experiment: str | Path, *, home: str | Path | None = None, store: str | None = None
) -> Results:
    """`experiment` is a TOML file or a name in the store; a study gives all of its runs.

    The store is the one in `home`, or at the fsspec URL `store`, or else where the commands look.
    """
    where = Home(Path(home).expanduser().resolve()) if home else None
    if store:
        where = replace(where or Home.from_environment(), shared_store=store)
    return Results(find_subject(experiment, home=where))
