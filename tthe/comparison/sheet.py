"""The blind sheet on which a person ticks the better answer, as CSV or as a workbook."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path
from string import ascii_uppercase

from tthe.comparison.pairs import Pair
from tthe.comparison.ticks import Better, Tick, blinded
from tthe.errors import BadInput
from tthe.runs.registration import row_task
from tthe.tasks.formats import file_rows
from tthe.tasks.spreadsheets import folded
from tthe.util.values import as_text, head_and_tail

WIDTHS = {
    "task_id": 10,
    "task": 45,
    "answer A": 45,
    "result A": 30,
    "answer B": 45,
    "result B": 30,
    "better": 10,
    "key": 18,
}
SUFFIXES = (".csv", ".xlsx")
CHOICES: dict[str, Better] = {"a": "A", "b": "B", "both": "both", "neither": "neither"}
CELL_CHARACTERS = 30_000
"""Excel holds 32,767."""
NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
FORMULA = re.compile(r"\s*[=+\-@]")


def sheet_row(pair: Pair) -> dict[str, str]:
    """It names no harness, and holds nothing of the judge's."""
    task, (first, second) = row_task(pair.task), blinded(pair)
    told = {"messages"} if task.text != task.prompt else set()
    fields = [f"{name}: {as_text(it)}" for name, it in task.fields.items() if name not in told]
    cells = [task.id, "\n".join([task.text, *fields])]
    cells += [first.answer, first.shown, second.answer, second.shown, "", pair.key]
    texts = (NOT_IN_XML.sub("", head_and_tail(cell, CELL_CHARACTERS)) for cell in cells)
    return dict(zip(WIDTHS, texts, strict=True))


def sheet_bytes(pairs: Sequence[Pair], suffix: str) -> bytes:
    rows = [list(WIDTHS), *(list(sheet_row(pair).values()) for pair in pairs)]
    return _workbook(rows) if suffix.lower() == ".xlsx" else _csv(rows)


def read_sheet(path: Path, pairs: Sequence[Pair]) -> list[Tick]:
    """Its ticks on `pairs`. A row may be left blank, and only `key` and `better` are read."""
    tasks, ticks, strangers = {p.key: p.task.task_id for p in pairs}, dict[str, Tick](), 0
    for where, values in file_rows(path, set(map(folded, WIDTHS))):
        cells = {folded(name): str(value).strip() for name, value in values.items()}
        if not {"key", "better"} <= cells.keys():
            raise BadInput(f"{path} needs the columns `key` and `better`, as `tthe label` wrote.")
        key, choice = cells["key"], folded(cells["better"]).removeprefix("answer")
        if choice and choice not in CHOICES:
            raise BadInput(f"{where}: `better` must be A, B, both or neither, or be left blank.")
        if choice and key in tasks:
            tick = Tick(key=key, task_id=tasks[key], better=CHOICES[choice])
            if ticks.setdefault(key, tick) != tick:
                raise BadInput(f"{where} ticks task {tick.task_id} again, with another answer.")
        strangers += bool(choice) and key not in tasks
    if strangers and not ticks:
        raise BadInput(
            f"The ticks in {path} are on other answers than these. Give `tthe compare` the "
            "harnesses and the --tasks that you gave `tthe label`."
        )
    if not ticks:
        raise BadInput(f"{path} has no ticks. Put A, B, both or neither in its column `better`.")
    return list(ticks.values())


def _csv(rows: Sequence[Sequence[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(["'" * bool(FORMULA.match(c)) + c for c in row] for row in rows)
    # Without the byte-order mark, Excel reads another encoding.
    return text.getvalue().encode("utf-8-sig")


def _workbook(rows: Sequence[Sequence[str]]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Font
    from openpyxl.worksheet.datavalidation import DataValidation

    book, data = Workbook(), io.BytesIO()
    sheet = book.worksheets[0]
    for row in rows:
        sheet.append(list(row))
    wrapped = Alignment(wrap_text=True, vertical="top")
    for cell in (cell for row in sheet.iter_rows() for cell in row):
        cell.data_type, cell.number_format, cell.alignment = "s", "@", wrapped
    letters = dict(zip(WIDTHS, ascii_uppercase, strict=False))
    for name, letter in letters.items():
        sheet.column_dimensions[letter].width = WIDTHS[name]
        sheet[f"{letter}1"].font = Font(bold=True)
    choices = DataValidation("list", formula1=f'"{",".join(CHOICES.values())}"', allow_blank=True)
    choices.add(f"{letters['better']}2:{letters['better']}{max(2, len(rows))}")
    sheet.add_data_validation(choices)
    sheet.freeze_panes = "A2"
    book.save(data)
    return data.getvalue()
