"""The blind sheet, written and read back."""

import csv
import io

import openpyxl
import pytest

from tests.support.simulated_judges import pair_of
from tthe.comparison.sheet import read_sheet, sheet_bytes, sheet_row
from tthe.errors import BadInput

PAIRS = [pair_of(number, 0.1, 0.9) for number in range(40)]
FIRST, SECOND = (pair.key for pair in PAIRS[:2])


def answering(before, after):
    pair = pair_of(0, 0.1, 0.9)
    answers = {"before": before, "after": after}
    sides = {k: getattr(pair, k).model_copy(update={"answer": a}) for k, a in answers.items()}
    return pair.model_copy(update=sides)


def test_the_sheet_does_not_say_which_harness_gave_which():
    rows = list(map(sheet_row, PAIRS))
    assert 10 <= sum(row["answer A"] == "b" for row in rows) <= 30
    assert sheet_row(answering("x", "y")) == sheet_row(answering("y", "x"))


def test_cells_stay_text():
    pair = answering("=1+1", "007\x1b é")
    book = openpyxl.load_workbook(io.BytesIO(sheet_bytes([pair], ".xlsx")))
    cells = {cell.value: cell.data_type for cell in book.active[2]}
    assert cells["=1+1"] == cells["007 é"] == "s"
    _, row = csv.reader(io.StringIO(sheet_bytes([pair], ".csv").decode("utf-8-sig")))
    assert {"'=1+1", "007 é"} <= set(row)


@pytest.mark.parametrize(
    "text",
    [
        f"key,better\n{FIRST},A\n{SECOND},neither\n",
        f"\ufeffBetter;Key;my note\r\n NEITHER ;{SECOND};hm\r\n;;\r\nAnswer a;{FIRST};\r\n",
        f"My ticks\n\nkey\tbetter\n{FIRST}\ta\n{PAIRS[2].key}\t\n{SECOND}\tneither\n{FIRST}\tA",
    ],
)
def test_a_sheet_is_read_however_it_was_saved(tmp_path, text):
    (path := tmp_path / "ticks.csv").write_bytes(text.encode())
    assert {t.task_id: t.better for t in read_sheet(path, PAIRS)} == {"t0": "A", "t1": "neither"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"key,better\n{FIRST},yes\n", "row 2 of ticks.csv: `better` must be A, B"),
        (f"key,better\n{FIRST},A\n{FIRST},B\n", "ticks task t0 again"),
        (f"key,better\n{FIRST},\n", "has no ticks"),
        ("key,better\nk0123,A\n", "on other answers"),
        ("task_id,better\nt0,A\n", "needs the columns `key` and `better`"),
    ],
)
def test_a_bad_sheet_is_named(tmp_path, text, message):
    (path := tmp_path / "ticks.csv").write_text(text)
    with pytest.raises(BadInput, match=message):
        read_sheet(path, PAIRS)
