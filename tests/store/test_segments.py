"""Packs save reads, and change no row."""

import shutil
from pathlib import Path

import pytest

from tthe.errors import BadInput
from tthe.store.files import Files
from tthe.store.segments import read_segments, segments
from tthe.store.store import Store
from tthe.store.tables import Row, Table


class Number(Row):
    value: int


NUMBERS = Table("numbers", Number, "experiments")


def add(store, values, table=NUMBERS):
    written = [[Number(value=value), Number(value=-value)] for value in values]
    for rows in written:
        segments(store, "trial", table).add(table.encode(rows))
    return written


def copy_of(store, folder):
    """As another process finds it, which has nothing in memory."""
    return Store(str(shutil.copytree(store.files.url, folder)))


def test_a_growing_table_is_read_whole_with_few_reads(tmp_path, monkeypatch):
    store, written = Store(str(tmp_path / "store")), []
    for value in range(73):
        written += add(store, [value])
        assert read_segments(store, "trial", NUMBERS) == written

    elsewhere, reads, read = copy_of(store, tmp_path / "copy"), [], Files.read
    monkeypatch.setattr(Files, "read", lambda *given: reads.append(1) or read(*given))
    assert read_segments(elsewhere, "trial", NUMBERS) == written
    assert len(reads) == 3  # 64 files, 8 files and one


def test_a_damaged_pack_and_a_store_that_refuses_writes_give_the_same_rows(tmp_path, monkeypatch):
    def refuse(*_):
        raise BadInput("The store refuses access.")

    written = add(store := Store(str(tmp_path / "store")), range(17))
    read_segments(store, "trial", NUMBERS)
    first, second = Path(store.files.url).glob("digests/*/*")
    first.write_text("[[{")
    second.unlink()
    monkeypatch.setattr(Files, "create", refuse)
    assert read_segments(copy_of(store, tmp_path / "copy"), "trial", NUMBERS) == written


@pytest.mark.parametrize(
    ("area", "top"), [("gold/experiments", "gold"), ("experiments", "digests")]
)
def test_a_pack_of_gold_stays_in_gold(tmp_path, area, top):
    add(store := Store(str(tmp_path)), range(8), table := Table("numbers", Number, area))
    read_segments(store, "trial", table)
    (pack,) = tmp_path.glob("**/digests/*/*")
    assert pack.relative_to(tmp_path).parts[0] == top
