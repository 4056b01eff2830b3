"""The rows of task files, one at a time, whatever the format.

JSON lists and workbooks are parsed whole, and the others row by row.
"""

import csv
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from tthe.errors import BadInput
from tthe.tasks.spreadsheets import Headings, Row, delimited_rows, sheets_of, workbook_rows
from tthe.util.values import Json

JSON = (".json", ".jsonl", ".ndjson")
DELIMITED = (".csv", ".tsv")
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
SUFFIXES = (*JSON, *DELIMITED, *WORKBOOKS, ".parquet")
NOT_BLANK = re.compile(r"\S")
NOT_TASKS = ("dataset_info.json", "dataset_infos.json", "dataset_dict.json", "state.json")


def task_files(path: Path, or_none: bool = False) -> list[Path]:
    """`path`, or the data files in that folder. Of a data set's splits, `test` is the one read."""
    if not path.is_dir():
        return [path]
    inside = (file.relative_to(path) for file in path.rglob("*") if file.is_file())
    files = sorted(filter(_holds_tasks, inside), key=_natural_order)
    if not (files or or_none):
        raise BadInput(f"{path} holds no task file ({', '.join(SUFFIXES)}).")
    test = [file for file in files if _in_split(file, "test")]
    others = [file for file in files if _in_split(file, "train|dev|valid|validation")]
    return [path / file for file in files if not (test and file in others)]


def file_rows(path: Path, headings: Headings, sheet: str | None = None) -> Iterator[Row]:
    """`headings` are the column names by which a spreadsheet's header row is known."""
    try:
        yield from _rows(path, headings, sheet)
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8 text. Save it as UTF-8 (Excel: CSV UTF-8).") from None
    except (OSError, EOFError, zlib.error, csv.Error, RecursionError) as error:
        raise BadInput(f"Cannot read {path}: {getattr(error, 'strerror', 0) or error}.") from None


def packed_text(path: Path, characters: int) -> str:
    """The beginning of a table whose bytes do not show its text. Empty for any other file."""
    text = io.StringIO()
    with suppress(BadInput):
        for cells in _packed_rows(path):
            print(*cells, file=text)
            if text.tell() > characters:
                break
    return text.getvalue()


def _packed_rows(path: Path) -> Iterator[Iterable[Json]]:
    if _suffix(path) in WORKBOOKS:
        yield from (row for sheet in sheets_of(path).values() for row in sheet)
    elif path.suffix.lower() in (".parquet", ".gz"):
        yield from (row.values.values() for row in file_rows(path, set()))


def _rows(path: Path, headings: Headings, sheet: str | None) -> Iterator[Row]:
    suffix = _suffix(path)
    path.stat()
    if suffix == ".parquet":
        yield from _parquet_rows(path)
    elif suffix in WORKBOOKS:
        yield from workbook_rows(path, headings, sheet)
    elif suffix in (*JSON, *DELIMITED):
        opener = gzip.open if path.suffix.lower() == ".gz" else open
        with opener(path, "rt", encoding="utf-8-sig", newline="") as text:
            if suffix in JSON:
                yield from _json_rows(text, path.name)
            else:
                yield from delimited_rows(text, path.name, headings)
    else:
        raise BadInput(f"{path}: a task file's name must end in one of {', '.join(SUFFIXES)}.")


def _json_rows(text: IO[str], name: str) -> Iterator[Row]:
    """Data sets use both endings for both forms, so the first line decides."""
    is_spread = re.match(r"\s*(\[|\{[ \t]*[\r\n])", text.read(4096))
    text.seek(0)
    items: Iterable[Json] = _spread_values(text.read(), name) if is_spread else text
    for number, item in enumerate(items, 1):
        where = f"row {number} of {name}"
        if not is_spread and item.isspace():
            continue
        try:
            row = item if is_spread else json.loads(item)
        except ValueError as error:
            raise _invalid(where, error) from None
        if _is_conversation(row):
            row = {"messages": row}
        if not isinstance(row, dict):
            raise BadInput(f'{where} must be an object, such as {{"id": "1", "prompt": "..."}}.')
        yield Row(where, row)


def _spread_values(text: str, name: str) -> Iterator[Json]:
    """A list's items, or values that follow one another, as a console exporter prints them."""
    decoder, end = json.JSONDecoder(), 0
    while start := NOT_BLANK.search(text, end):
        try:
            value, end = decoder.raw_decode(text, start.start())
        except ValueError as error:
            raise _invalid(name, error) from None
        is_rows = isinstance(value, list) and not _is_conversation(value)
        yield from value if is_rows else [value]


def _is_conversation(value: Json) -> bool:
    """A line of a chat log may be its messages alone."""
    items = value if isinstance(value, list) else []
    return bool(items) and all(
        isinstance(x, dict) and x.keys() >= {"role", "content"} for x in items
    )


def _invalid(where: str, error: ValueError) -> BadInput:
    return BadInput(
        f"{where} is not valid JSON ({error}). "
        "A task file is one list of objects, or has one object on each line."
    )


def _parquet_rows(path: Path) -> Iterator[Row]:
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
            batches = file.iter_batches(_rows_at_a_time(file.metadata))
            rows = (row for batch in batches for row in batch.to_pylist())
            for number, row in enumerate(rows, 1):
                yield Row(f"row {number} of {path.name}", row)
    except pyarrow.ArrowException as error:
        raise BadInput(f"Cannot read {path} as Parquet: {error}") from None


def _rows_at_a_time(metadata: Json) -> int:
    """One LiveCodeBench row can hold hundreds of megabytes of hidden tests."""
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    widest = max((group.total_byte_size // max(1, group.num_rows) for group in groups), default=0)
    return max(1, min(64, 2**25 // (1 + widest)))


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _holds_tasks(file: Path) -> bool:
    hidden = any(part.startswith((".", "~$")) for part in file.parts)
    return _suffix(file) in SUFFIXES and not hidden and file.name not in NOT_TASKS


def _in_split(file: Path, names: str) -> bool:
    return re.search(rf"(^|/)({names})(?![a-z])", file.as_posix()) is not None


def _natural_order(file: Path) -> list[str]:
    """test.jsonl, test2.jsonl, test10.jsonl."""
    pieces = re.split(r"(\d+)", file.as_posix().partition(".")[0])
    return [*(piece.zfill(20) if piece.isdigit() else piece for piece in pieces), "", str(file)]
