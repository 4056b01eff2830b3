"""The store as the rest of the product sees it."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from tthe.errors import CheckFailed
from tthe.store.files import Blobs, open_files
from tthe.store.tables import R, Revisions, Table

KEPT_ROWS = 100_000
GOLD_AREA = "gold"
"""Where all lies that holds or derives from labels."""


def digest_area(tables: Sequence[Table[Any]]) -> str:
    """Where to keep what is derived from `tables`."""
    is_gold = any(table.area.startswith(GOLD_AREA) for table in tables)
    return f"{GOLD_AREA}/digests" if is_gold else "digests"


def batch_key(batch: int) -> str:
    """Padded, since Dagster orders a backfill's partitions as text."""
    return f"{batch:05}"


class Pinning(Protocol):
    @property
    def evidence(self) -> Sequence[Any]:
        """Each names a `table`, and the `file` that is its revision."""


class Store:
    def __init__(self, url: str) -> None:
        self.files = open_files(url)
        self.harnesses = Blobs(self.files, "harnesses", ".py")
        self.manifests = Blobs(self.files, "harnesses", ".json")
        self.harness_files = Blobs(self.files, "harness_files", "")
        self.traces = Blobs(self.files, "traces", ".json")
        self.transcripts = Blobs(self.files, "transcripts", ".json")

    def partition(self, experiment: str, batch: int) -> "Partition":
        return Partition(self, experiment, batch)


@dataclass(frozen=True)
class Partition:
    """The tables of one batch of one experiment."""

    store: Store
    experiment: str
    batch: int
    pins: dict[str, str] = field(default_factory=dict, compare=False)

    def as_of(self, commit: Pinning) -> "Partition":
        """Reads the revisions that `commit` rests on, whatever was written since."""
        return replace(self, pins={pin.table: pin.file for pin in commit.evidence})

    def revisions(self, table: Table[R]) -> Revisions:
        place = f"experiment={self.experiment}/batch={batch_key(self.batch)}"
        return Revisions(self.store.files, f"{table.area}/{table.name}/{place}", ".parquet")

    def file(self, table: Table[R]) -> str | None:
        return self.pins.get(table.name) or self.revisions(table).latest()

    def write(self, table: Table[R], items: Sequence[R]) -> None:
        self.revisions(table).add(table.encode(items))

    def find(self, table: Table[R]) -> list[R] | None:
        name = self.file(table)
        return None if name is None else list(_decoded.get(self, table, name))

    def read(self, table: Table[R]) -> list[R]:
        items = self.find(table)
        if items is None:
            raise CheckFailed(f"Batch {self.batch} of `{self.experiment}` has no {table.name} yet.")
        return items

    def one(self, table: Table[R]) -> R:
        return self.read(table)[0]


class _Decoded:
    """The tables last read. It counts rows, since a long stream reads a casebook in each batch."""

    def __init__(self) -> None:
        self._tables: dict[tuple[Partition, Table[Any], str], list[Any]] = {}
        self._rows = 0
        self._lock = threading.Lock()

    def get(self, partition: Partition, table: Table[R], name: str) -> list[R]:
        key = partition, table, name
        if (rows := self._tables.get(key)) is None:
            rows = table.decode(partition.revisions(table).get(name))
            with self._lock:
                if self._tables.setdefault(key, rows) is rows:
                    self._rows += len(rows) + 1
                while self._rows > KEPT_ROWS:
                    self._rows -= len(self._tables.pop(next(iter(self._tables)))) + 1
        return rows


_decoded = _Decoded()
