"""Tables that belong to no batch, where each file adds rows to those before.

A live stream adds a file with every batch, so runs of files are also kept together as packs.
A pack is named after its files, whose names hold their hashes, so it cannot go stale.
"""

from collections.abc import Iterator
from functools import lru_cache

from tthe.store.files import Files
from tthe.store.store import Store, digest_area
from tthe.store.tables import R, Revisions, Table, plain_rows
from tthe.util.values import Json, digest

PACKED = 8
"""So many files make a pack, so many packs a larger one, and so on."""

Names = tuple[str, ...]


def segments(store: Store, name: str, table: Table[R]) -> Revisions:
    return Revisions(store.files, f"{table.area}/{name}/{table.name}", ".parquet")


def read_segments(store: Store, name: str, table: Table[R]) -> list[list[R]]:
    """The rows of each file, oldest first."""
    files = segments(store, name, table)
    runs = _runs(tuple(files.names()), PACKED**8)
    return [rows for run in runs for rows in _decoded(store.files.url, files.folder, table, run)]


def _runs(names: Names, longest: int) -> Iterator[Names]:
    """Each is as long as a power of `PACKED`, so that later files never change an earlier run."""
    while names:
        while longest > len(names):
            longest //= PACKED
        yield names[:longest]
        names = names[longest:]


@lru_cache(maxsize=256)
def _decoded(url: str, folder: str, table: Table[R], run: Names) -> list[list[R]]:
    """Every tick of the sensor asks again."""
    found = _plain(Revisions(Files(url), folder, ".parquet"), digest_area([table]), run)
    return [list(map(table.row.model_validate, rows)) for rows in found]


def _plain(files: Revisions, area: str, run: Names) -> Json:
    def gathered() -> Json:
        parts = _runs(run, len(run) // PACKED)
        return [rows for part in parts for rows in _plain(files, area, part)]

    if len(run) == 1:
        return [plain_rows(files.get(run[0]))]
    return files.files.derived(area, digest(files.folder, run), gathered)
