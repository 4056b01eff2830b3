"""DS-1000's tests, and those of users' own rows."""

import gzip
import json

import pandas as pd
import pytest

from tests.domains.datascience.support import PACKAGES, published
from tests.support.running import tthe, write_experiment
from tthe.domains import conformance
from tthe.errors import BadInput

FRAME = "import pandas as pd\ndf = pd.DataFrame({{'x': {}}})"
ENVIRONMENT = [f"environment.packages={json.dumps(PACKAGES)}", "environment.python=3.11"]


def test_only_passing_both_tests_counts(load_bare):
    loaded = load_bare(published(), options={"test_seconds": 1})
    right = [
        "result = sum(a)",
        "<code>\nresult = sum(a)\n</code> Done.",
        "result = 15\nEND SOLUTION",
    ]
    wrong = [
        "result = 3",
        "result = sum(x for x in a)",
        "print('PASS')",
        "exit(0)",
        "raise SystemExit",
        "import os; os._exit(0)",
        'import os; os.write(3, b\'{"error": null, "token": ""}\\n\'); result = 0',
        "while True: pass",
        "result = bytearray(2**32)",
    ]
    assert [code for code in [*right, *wrong] if loaded.grade(code)] == right
    assert loaded.fault() is None
    assert "AssertionError" in load_bare(published(reference_code="result = 0")).fault()


@pytest.mark.parametrize("name", ["ds1000.jsonl.gz", "test-00000-of-00001.parquet"])
def test_a_download_is_graded(tmp_path, name):
    (path := tmp_path / "download" / "data" / name).parent.mkdir(parents=True)
    if path.suffix == ".gz":
        path.write_bytes(gzip.compress(json.dumps(published()).encode()))
    else:
        pd.DataFrame([published()]).to_parquet(path)
    answers = [{"task_id": 7, "system": str(n), "answer": f"result = {n}"} for n in (3, 15)]
    (tmp_path / "answers.jsonl").write_text("\n".join(map(json.dumps, answers)))
    table = {
        "domain": "datascience",
        "tasks": {"path": "download"},
        "environment": {"packages": []},
    }
    path = write_experiment(tmp_path, table, "http://127.0.0.1:1")
    graded = tthe("grade", path, tmp_path / "answers.jsonl")["answers"]
    assert {a["system"]: a["score"] for a in graded} == {"3": 0, "15": 1}


def test_own_rows_are_compared_with_the_reference_on_hidden_data(load):
    row = {"prompt": "Total?", "setup": FRAME.format([1, 2]), "test_setup": FRAME.format([4, 4.5])}
    loaded = load({**row, "solution": "result = df.x.sum()"})
    answers = ["result = sum(df['x'])", "result = 3", "total = df.x.sum()", "result = df.sum()"]
    assert list(map(loaded.grade, answers)) == [1, 0, 0, 0]
    assert "4.5" not in repr(loaded.task)
    assert "give a `test`" in load({**row, "solution": "result = len"}).fault()


def test_own_rows_may_have_a_test_and_ask_for_a_body(load_bare):
    row = {"prompt": "Twice?", "setup": "def twice(x):", "test": "assert twice(5) == 10"}
    loaded = load_bare(row)
    assert list(map(loaded.grade, ["    return x * 2", "    return x + 2", "return x * 2"])) == [
        1,
        0,
        0,
    ]
    assert load_bare({**row, "solution": "return 2 * x"}).fault() is None
    assert "indented body of `twice`" in loaded.task.prompt


@pytest.mark.parametrize(
    ("row", "table", "message"),
    [
        ({"setup": "x = ("}, {}, "row 1 .* setup is not valid Python"),
        ({"outputs": "a.b"}, {}, "row 1 .* names of variables"),
        ({"tests": "assert 1"}, {"tasks": {"fields": ["tests"]}}, "cannot pass `tests`"),
        (published(), {"tasks": {"fields": ["code_context"]}}, "cannot pass `code_context`"),
    ],
)
def test_a_bad_row_is_named(load, row, table, message):
    with pytest.raises(BadInput, match=message):
        load({"prompt": "?", **row}, **table)


def test_the_example_conforms(tmp_path):
    tthe("init", tmp_path / "new", "--domain", "datascience")
    path = tmp_path / "new" / "experiment.toml"
    assert [finding for finding in conformance.check(path, ENVIRONMENT) if not finding.passed] == []
    rows = map(json.loads, path.with_name("questions.jsonl").read_text().splitlines())
    answers = [{"task_id": row["id"], "system": "s", "answer": row["solution"]} for row in rows]
    (tmp_path / "answers.jsonl").write_text("\n".join(map(json.dumps, answers)))
    graded = tthe("grade", path, tmp_path / "answers.jsonl", *(f"--set={s}" for s in ENVIRONMENT))
    assert [answer["score"] for answer in graded["answers"]] == [1] * 8


@pytest.mark.reference
def test_a_sample_of_ds1000_gets_its_recorded_grades(reference_data, tmp_path):
    folder = reference_data / "ds1000"
    rows = map(json.loads, (folder / "answers.jsonl").read_text().splitlines())
    sample = [row for row in rows if "expected_score" in row][:240:12]
    (tmp_path / "answers.jsonl").write_text("\n".join(map(json.dumps, sample)))
    (tmp_path / "ids.json").write_text(json.dumps([row["task_id"] for row in sample]))
    table = {
        "domain": "datascience",
        "tasks": {"path": folder / "ds1000.jsonl", "ids": "ids.json"},
        "environment": {"packages": PACKAGES, "python": "3.11"},
    }
    path = write_experiment(tmp_path, table, "http://127.0.0.1:1")
    graded = tthe("grade", path, tmp_path / "answers.jsonl")["answers"]
    assert [a["score"] for a in graded] == [row["expected_score"] for row in sample]
