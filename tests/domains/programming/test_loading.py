"""Benchmark files as published, users' rows, and the example."""

import gzip
import json
import os

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.domains.programming.support import LARGEST, READ, encoded
from tests.support.running import tthe, write_experiment
from tthe.domains import conformance
from tthe.domains.programming import gold_tests
from tthe.domains.programming.gold_tests import hidden_cases
from tthe.domains.programming.problems import Case
from tthe.errors import BadInput

NOWHERE = "http://127.0.0.1:1"


def published(question_id, hidden):
    return {
        "question_id": question_id,
        "question_content": "Double it.",
        "starter_code": "class Solution:\n    def double(self, x: int) -> int:\n        ",
        "public_test_cases": json.dumps([{"input": "1", "output": "2", "testtype": "functional"}]),
        "private_test_cases": hidden,
        "metadata": json.dumps({"func_name": "double"}),
    }


@pytest.mark.parametrize(
    "name", ["test.jsonl", "test.jsonl.gz", "data/test-00000-of-00001.parquet"]
)
def test_a_download_is_graded_and_unchosen_tests_are_not_read(tmp_path, name):
    rows = [published("a", encoded('[{"input": "4", "output": "8"}]')), published("b", "broken")]
    (path := tmp_path / "download" / name).parent.mkdir(parents=True)
    lines = "".join(json.dumps(row) + "\n" for row in rows).encode()
    if path.suffix == ".parquet":
        pd.DataFrame(rows).to_parquet(path)
    else:
        path.write_bytes(gzip.compress(lines) if path.suffix == ".gz" else lines)
    (tmp_path / "ids.json").write_text('["a"]')
    answers = [
        {"task_id": "a", "system": body, "answer": f"def double(x): return {body}"}
        for body in ("x * 2", "x + 1")
    ]
    (tmp_path / "answers.jsonl").write_text("\n".join(map(json.dumps, answers)))
    table = {"domain": "programming", "tasks": {"path": "download", "ids": "ids.json"}}
    graded = tthe("grade", write_experiment(tmp_path, table, NOWHERE), tmp_path / "answers.jsonl")
    assert {a["system"]: a["score"] for a in graded["answers"]} == {"x * 2": 1, "x + 1": 0}


@given(st.text(), st.text(), st.integers(0, 5))
def test_every_pickle_protocol_decodes(text, output, protocol):
    tests = json.dumps([{"input": text, "output": output}], ensure_ascii=False)
    assert hidden_cases(encoded(tests, protocol), None) == [Case(text, output)]


def test_a_pickle_that_calls_something_is_refused_and_not_run(load, tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "sprung"),)

    assert "holds more than text" in load(published("a", encoded(Trap()))).fault()
    assert not (tmp_path / "sprung").exists()


def test_unusable_gold_is_named(load, monkeypatch):
    monkeypatch.setattr(gold_tests, "DECODED_BYTES", 1000)
    assert "more than 1000 bytes" in load(published("a", encoded(" " * 2000))).fault()
    assert "neither JSON nor" in load(published("a", "broken")).fault()
    assert "no hidden tests" in load({"prompt": "?", "solution": "print(1)"}).fault()
    assert (
        "fails its own"
        in load({**LARGEST, "solution": f"{READ}print(a[1] + 4 * (a[0] < 0))"}).fault()
    )
    assert load({"prompt": "?"}).label is None


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"public_tests": "[{"}, "not valid JSON"),
        ({"public_tests": {"input": "1"}}, "must be a list"),
        ({"public_tests": [{"input": "1"}]}, "test 1 needs `input` and `output`"),
        ({"function": "f", "public_tests": [{"input": "a b", "output": "1"}]}, "one JSON value"),
        ({"function": "f(x)"}, "must be a name"),
    ],
)
def test_a_bad_row_is_named(load, row, message):
    with pytest.raises(BadInput, match=f"row 1 of tasks.jsonl.*{message}"):
        load({"prompt": "?", **row})


def test_hidden_tests_cannot_be_passed_to_the_harness(load):
    with pytest.raises(BadInput, match="cannot pass `tests`"):
        load({"prompt": "?", "tests": []}, tasks={"fields": ["tests"]})


def test_the_example_conforms(tmp_path):
    tthe("init", tmp_path / "new", "--domain", "programming")
    path = tmp_path / "new" / "experiment.toml"
    assert [finding for finding in conformance.check(path) if not finding.passed] == []
    rows = map(json.loads, path.with_name("problems.jsonl").read_text().splitlines())
    answers = [{"task_id": row["id"], "system": "s", "answer": row["solution"]} for row in rows]
    (tmp_path / "answers.jsonl").write_text("\n".join(map(json.dumps, answers)))
    assert [a["score"] for a in tthe("grade", path, tmp_path / "answers.jsonl")["answers"]] == [
        1
    ] * 8


@pytest.mark.reference
def test_a_sample_of_livecodebench_gets_its_recorded_grades(reference_data, tmp_path):
    folder = reference_data / "livecodebench"
    rows = list(map(json.loads, (folder / "answers.jsonl").read_text().splitlines()))
    ids = sorted({row["task_id"] for row in rows})[::6]
    (tmp_path / "ids.json").write_text(json.dumps(ids))
    tasks = {"path": folder / "with_hidden_tests.jsonl", "ids": "ids.json"}
    path = write_experiment(tmp_path, {"domain": "programming", "tasks": tasks}, NOWHERE)
    graded = tthe("grade", path, folder / "answers.jsonl")["answers"]
    expected = {
        (r["task_id"], r["system"]): r["expected_score"] for r in rows if r["task_id"] in ids
    }
    assert {(a["task_id"], a["system"]): a["score"] for a in graded} == expected
