"""Files as people save them give the same tasks, or a message that names the cause."""

import datetime
import gzip
import json
import unicodedata
import zipfile

import openpyxl
import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.tasks.support import EXPECTED, OBJECTS, TABLE, delimited, domain_of, loaded, saved
from tthe.domains.loading import load_tasks
from tthe.errors import BadInput

HEADER, *BODY = TABLE
CSV = delimited(TABLE)
JSON_LINES = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in OBJECTS)
LAID_OUT = {
    "plain": TABLE,
    "title": [["Questions", "", ""], ["Exported in May", "", ""], ["", "", ""], *TABLE],
    "empty rows": [[], HEADER, ["", "", ""], BODY[0], [], *BODY[1:], [" "]],
    "other case": [["ID", " Question ", "Expected Answer"], *BODY],
    "other order": [row[::-1] for row in TABLE],
    "margins": [["", *row, "", ""] for row in TABLE],
    "unnamed notes": [[*HEADER, ""], *([*row, "checked"] for row in BODY)],
    "repeated header": [HEADER, BODY[0], HEADER, *BODY[1:]],
    "repeated row": [*TABLE, BODY[0]],
    "padded": [HEADER, *([f" {id_} ", f"{question} ", gold] for id_, question, gold in BODY)],
    "decomposed": [[unicodedata.normalize("NFD", cell) for cell in row] for row in TABLE],
}
SAVED = {
    "semicolons.csv": delimited(TABLE, delimiter=";"),
    "tabs.csv": delimited(TABLE, delimiter="\t"),
    "tabs.tsv": delimited(TABLE, delimiter="\t"),
    "pipes.csv": delimited(TABLE, delimiter="|"),
    "WINDOWS.CSV": "\ufeff" + CSV.replace("\n", "\r\n"),
    "mac.csv": delimited(TABLE, lineterminator="\r", quoting=1),
    "hinted.csv": "sep=;\n" + delimited(TABLE, delimiter=";"),
    "joined.csv": "\ufeff" + delimited(TABLE[:2]) + "\ufeff" + delimited([HEADER, *BODY[1:]]),
    "fenced.csv": f"```csv\n{CSV}```\n",
    "packed.csv.gz": gzip.compress(CSV.encode()),
    "lines.jsonl": JSON_LINES,
    "lines.json": JSON_LINES,
    "windows.jsonl": "\ufeff\r\n" + JSON_LINES.replace("\n", "\r\n\r\n"),
    "list.json": "\ufeff" + json.dumps(OBJECTS, indent=2),
    "list.jsonl": json.dumps(OBJECTS),
    "decomposed.jsonl": unicodedata.normalize("NFD", JSON_LINES),
}


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("layout", LAID_OUT)
def test_a_sheet_gives_the_same_tasks_however_it_is_laid_out(tmp_path, layout):
    rows = LAID_OUT[layout]
    for mark in ",;\t":
        assert loaded(saved(tmp_path, "t.csv", delimited(rows, delimiter=mark))) == EXPECTED
    assert loaded(workbook(tmp_path / "t.xlsx", Tasks=rows)) == EXPECTED


@pytest.mark.parametrize("name", SAVED)
def test_a_file_gives_the_same_tasks_however_it_is_saved(tmp_path, name):
    assert loaded(saved(tmp_path, name, SAVED[name])) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        'question\n"Who, exactly?"\nWhy; how?\n',
        'Questions\n\nquestion\n"Who, exactly?"\nWhy; how?\n',
        'question\n"Who, exactly?"\nquestion\nWhy; how?\n',
        "question;\nWho, exactly?;\n" + '"Why; how?";\n',
        '```\nquestion\n"Who, exactly?"\nWhy; how?\n```\n',
    ],
)
def test_a_single_column_needs_no_separator(tmp_path, text):
    tasks = loaded(saved(tmp_path, "t.csv", text))
    assert tasks == [("0", "Who, exactly?", None), ("1", "Why; how?", None)]


def test_a_workbooks_numbers_and_dates_are_read_as_text(tmp_path):
    rows = [HEADER, [7, "When?", datetime.date(2024, 3, 1)], [20240301001, "How much?", 2.5]]
    assert loaded(workbook(tmp_path / "t.xlsx", Tasks=rows)) == [
        ("7", "When?", "2024-03-01"),
        ("20240301001", "How much?", "2.5"),
    ]


def test_a_cell_merged_over_rows_belongs_to_each(tmp_path):
    rows = [["Questions"], [], ["question", "group"], ["a", "sales"], ["b"], ["c"]]
    book = openpyxl.load_workbook(path := workbook(tmp_path / "t.xlsx", Tasks=rows))
    for cells in ("A1:B2", "B4:B5", "F5:F9"):
        book.active.merge_cells(cells)
    book.save(path)
    assert [task.group for task in load_tasks(domain_of(path))] == ["sales", "sales", None]


def test_an_opendocument_sheet_is_read(tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = [f"<table:table-row>{''.join(map(cell.format, r))}</table:table-row>" for r in TABLE[:2]]
    with zipfile.ZipFile(path := tmp_path / "t.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="A">{"".join(rows)}</table:table>')
    assert loaded(path) == EXPECTED[:1]


def test_the_sheet_with_the_tasks_is_found_or_must_be_named(tmp_path):
    path = workbook(tmp_path / "t.xlsx", Cover=[["Read me"]], May=TABLE)
    assert loaded(path) == EXPECTED
    workbook(path, May=TABLE, June=TABLE[:2])
    assert loaded(path, sheet="June") == EXPECTED[:1]
    with pytest.raises(BadInput, match=r"Several sheets .*May, June"):
        loaded(path)
    with pytest.raises(BadInput, match="no sheet `July`"):
        loaded(path, sheet="July")


def test_a_data_frames_floats_gaps_and_dates_survive_parquet(tmp_path):
    day = datetime.date(2024, 3, 1)
    frame = {"id": [1.0, 2.0], "prompt": ["a", "b"], "gold": [None, 3.5], "day": [day, None]}
    pandas.DataFrame(frame).to_parquet(path := tmp_path / "t.parquet")
    assert loaded(path) == [("1", "a", None), ("2", "b", 3.5)]
    tasks = load_tasks(domain_of(path, fields=["day"]))
    assert [task.fields["day"] for task in tasks] == ["2024-03-01", None]


def test_a_folder_is_read_in_natural_order_without_stray_files(tmp_path):
    saved(tmp_path, "in/part10.json", json.dumps(OBJECTS[2], indent=2))
    saved(tmp_path, "in/part2.csv", delimited([HEADER, BODY[1]]))
    saved(tmp_path, "in/part1.jsonl", json.dumps(OBJECTS[0]))
    for stray in ("README.md", "~$part3.xlsx", ".hidden/part4.csv", "dataset_info.json"):
        saved(tmp_path, f"in/{stray}", "not tasks")
    assert loaded(tmp_path / "in") == EXPECTED


def test_of_a_data_sets_splits_the_test_split_is_read(tmp_path):
    saved(tmp_path, "set/data/train-0.csv", "question\nseen before")
    saved(tmp_path, "set/data/test-0.csv", CSV)
    assert loaded(tmp_path / "set") == EXPECTED


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", CSV.encode("cp1252"), "not UTF-8.*CSV UTF-8"),
        ("t.csv", CSV.encode("utf-16"), "not UTF-8"),
        ("t.csv", "", "holds no tasks"),
        ("t.json", '{"questions": [{"question": "A?"}, {"question": "B?"}]}', "the whole file"),
        ("t.csv", "id,question\n", "holds no tasks"),
        ("t.csv", "id,question\n1,Who, exactly?\n", "row 2 of t.csv has 3 cells"),
        ("t.csv", "Questions,,\nNr,Frage,Antwort\n1,Wer?,Ada\n", r"header \(row 1\) has 1"),
        ("t.csv", 'id,question\n1,"Who?\n2,Why?\n', "row 2 of t.csv .* quotation mark"),
        ("t.csv", "id,question\n1,Who?\nTotal,\n", "row 3 of t.csv has no prompt"),
        ("t.csv", "Who?\nWhy?\n", "no column for the prompt"),
        ("t.csv.gz", gzip.compress(CSV.encode(), mtime=0)[:40], "Cannot read"),
        ("t.jsonl", JSON_LINES[:-9], "row 3 of t.jsonl is not valid JSON"),
        ("t.json", '["Who?"]', "row 1 of t.json must be an object"),
        ("t.json", '{"question": {"0": "Who?"}}', "must be text"),
        ("t.json", "[" * 100_000, "Cannot read"),
        ("t.xlsx", CSV, "as a workbook"),
        ("t.parquet", CSV, "as Parquet"),
        ("t.docx", CSV, "must end in"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, name, content, message):
    with pytest.raises(BadInput, match=message):
        loaded(saved(tmp_path, name, content))


def test_a_missing_file_and_an_empty_folder_are_named(tmp_path):
    with pytest.raises(BadInput, match="No such file"):
        loaded(tmp_path / "absent.csv")
    with pytest.raises(BadInput, match="holds no task file"):
        loaded(tmp_path)


CELLS = st.text("ab ,;|\t\n\"'é\u2028").map(lambda text: f"<{text}>")


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_any_text_survives_any_separator(tmp_path_factory, pairs, mark):
    rows = [(f"0{number}", *pair) for number, pair in enumerate(pairs)]
    text = delimited([HEADER, *rows], delimiter=mark)
    assert loaded(saved(tmp_path_factory.getbasetemp(), "any.csv", text)) == rows
