"""CSV, TSV and workbooks: finding the header, and reading each cell as the text that it shows."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple, TypeAlias

from tthe.errors import BadInput
from tthe.util.values import Json

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

HEADER_WITHIN = 30
CELL_CHARACTERS = 2**30

Headings: TypeAlias = Set[str]
Cells: TypeAlias = Sequence[str]


class Row(NamedTuple):
    where: str
    values: dict[str, Json]


@lru_cache(maxsize=4096)
def folded(name: str) -> str:
    """`Question ID`, `question_id` and `questionId` are one name."""
    return re.sub(r"[\s_\-\ufeff]", "", composed(name).casefold())


def composed(text: str) -> str:
    """macOS may store é as e and an accent, which would then equal no é in a database."""
    return unicodedata.normalize("NFC", text)


def as_text(value: Json) -> str:
    """Spreadsheets and data frames keep the whole number 7 as 7.0, and an empty cell as NaN."""
    if value is None or value != value:
        return ""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def delimited_rows(text: IO[str], name: str, headings: Headings) -> Iterator[Row]:
    csv.field_size_limit(CELL_CHARACTERS)
    start = list(islice(text, HEADER_WITHIN))
    text.seek(0)
    headers = {
        mark: _header(csv.reader(start, delimiter=mark), headings)
        for mark in ("\t,;|" if ".tsv" in name.lower() else ",;\t|")
    }
    mark = max(headers, key=lambda mark: headers[mark][0])
    return _table(_checked_lines(text, mark, name), name, headers[mark][1])


def workbook_rows(path: Path, headings: Headings, sheet: str | None) -> Iterator[Row]:
    sheets = sheets_of(path)
    if sheet is not None and sheet not in sheets:
        raise BadInput(f"{path} has no sheet `{sheet}`. Its sheets are: {', '.join(sheets)}.")
    headers = {name: _header(rows, headings) for name, rows in sheets.items()}
    fitting = [sheet] if sheet else [name for name in sheets if headers[name][0][0]]
    if len(fitting) > 1:
        raise BadInput(
            f"Several sheets of {path} could hold the tasks ({', '.join(fitting)}). "
            "Name one in `tasks.sheet`."
        )
    chosen = (fitting or list(sheets))[0]
    return _table(sheets[chosen], path.name, headers[chosen][1])


def sheets_of(path: Path) -> dict[str, list[Cells]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            has_merges = path.suffix.lower() != ".ods"
            return {
                name: _cells(book.get_sheet_by_name(name, load_merged_cells=has_merges), has_merges)
                for name in book.sheet_names
            }
    except CalamineError as error:
        raise BadInput(f"Cannot read {path} as a workbook: {error}") from None


def _cells(sheet: "CalamineSheet", has_merges: bool) -> list[Cells]:
    """A cell that is merged over several rows, such as a hint that they share, belongs to each."""
    rows = [[as_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if has_merges else ():
        for row in rows[top + 1 : bottom + 1]:
            if any(row) and left < len(row):
                row[left] = rows[top][left]
    return list(rows)


def _checked_lines(text: IO[str], mark: str, name: str) -> Iterator[Cells]:
    number = 1
    try:
        for cells in csv.reader(text, delimiter=mark, strict=True, skipinitialspace=True):
            yield cells
            number += 1
    except csv.Error as error:
        raise BadInput(
            f"row {number} of {name} has a stray or unclosed quotation mark ({error}). "
            "Put the cell in quotation marks, and double those inside it."
        ) from None


def _header(rows: Iterable[Cells], headings: Headings) -> tuple[tuple[int, int], int]:
    """How well the best of the first rows fits as the header, and its index.

    A title may stand above the header, so it is the row with the most known names. Of two such
    rows with nothing between them, as in `Questions` above `question`, the first is the title.
    """
    best, index, last_filled = (0, 0), 0, 0
    for number, cells in enumerate(islice(rows, HEADER_WITHIN)):
        names = {folded(cell) for cell in cells} - {""}
        known = len(names & headings)
        fit = (known, min(len(names), 2))
        if fit > best or (known and fit == best == (1, 1) and last_filled == index):
            best, index = fit, number
        last_filled = number if names else last_filled
    return best, index


def _table(rows: Iterable[Cells], name: str, header_index: int) -> Iterator[Row]:
    numbered = islice(enumerate(rows, 1), header_index, None)
    header = [cell.strip() for cell in next(numbered, (0, ()))[1]]
    if not any(header[1:]):
        # This may be a title, with the real header below it: so no other cell goes unnoticed.
        del header[1:]
    # A repeated name stays apart from the first by a space, so that neither hides the other.
    names = [cell + " " * header[:index].count(cell) for index, cell in enumerate(header)]
    for number, cells in numbered:
        stripped = [cell.strip().lstrip("\ufeff") for cell in cells]
        while len(stripped) > len(header) and not stripped[-1]:
            stripped.pop()
        if not any(stripped) or stripped in (header, ["```"]):
            continue
        where = f"row {number} of {name}"
        if len(stripped) > len(header):
            raise BadInput(
                f"{where} has {len(stripped)} cells, but the header (row {header_index + 1}) has "
                f"{len(header)}. Name each column, and put a cell that holds the separator in "
                "quotation marks."
            )
        texts = [cell.replace("\r\n", "\n") for cell in cells] + [""] * (len(names) - len(cells))
        yield Row(where, {n: text for n, text in zip(names, texts, strict=False) if n.strip()})
