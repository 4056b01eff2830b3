import json

import pytest

from tthe.errors import BadInput
from tthe.expectations.candidates import Measurements, gate_candidate
from tthe.experiment.checks import CheckSettings
from tthe.util.concurrency import gather

NONE = CheckSettings()


def failed(settings=NONE, notes=None, **measured):
    findings = gate_candidate(settings, Measurements(**measured), notes)
    return {it.name: (it.blocking, it.detail) for it in findings if not it.passed}


@pytest.mark.parametrize(
    ("column", "good", "bad", "check"),
    [
        ("characters", 100_000, 100_001, "loads"),
        ("compiles", True, False, "loads"),
        ("new_load_failures", 0, 1, "loads"),
        ("has_solve", True, False, "keeps_contract"),
        ("new_bad_contracts", 0, 1, "keeps_contract"),
        ("named_task_ids", 0, 1, "does_not_embed_batch"),
        ("copied_task_words", 7, 8, "does_not_embed_batch"),
        ("whole_task_words", 4, 5, "does_not_embed_batch"),
        ("copied_answer_words", 15, 16, "does_not_embed_batch"),
        ("whole_answer_words", 7, 8, "does_not_embed_batch"),
        ("new_timeouts", 0, 1, "terminates"),
    ],
)
def test_each_gate_at_its_limit(column, good, bad, check):
    (finding,) = gate_candidate(NONE, Measurements(**{column: good}))
    assert (finding.name, finding.passed) == (check, True)
    assert failed(notes={column: "why"}, **{column: bad}) == {check: (True, "why")}


def test_changing_nothing_only_marks():
    assert failed(changed=False)["changes_something"][0] is False


def test_many_threads_each_get_their_own_verdict():
    pairs = [(mine, theirs) for mine in range(5) for theirs in range(5)]
    found = gather(lambda pair: failed(failures=pair[0], parent_failures=pair[1]), pairs)
    assert [bool(it) for it in found] == [mine > theirs for mine, theirs in pairs]


def own(tmp_path, *expectations, encoding="utf-8"):
    path = tmp_path / "mine.json"
    text = json.dumps({"name": "mine", "id": None, "expectations": expectations}, indent="\t")
    path.write_text(text, encoding=encoding)
    return CheckSettings(candidate=path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_users_suite_applies_once_its_columns_are_measured(tmp_path, encoding):
    settings = own(
        tmp_path,
        {
            "type": "expect_column_values_to_not_match_regex",
            "kwargs": {"column": "source", "regex": "DELETE"},
            "meta": {"check": "reads_only"},
        },
        {
            "type": "expect_column_max_to_be_between",
            "kwargs": {"column": "tokens_per_answer", "max_value": 100},
            "severity": "warning",
        },
        encoding=encoding,
    )
    assert failed(settings, source="SELECT") == {}
    found = failed(settings, source="DELETE", tokens_per_answer=101.5)
    assert found["reads_only"][0] is True
    blocking, detail = found["expect_column_max_to_be_between"]
    assert (blocking, detail.endswith("but it is 101.5")) == (False, True)


@pytest.mark.parametrize(
    ("expectation", "named"),
    [
        ({"type": "expect_miracles", "kwargs": {}}, "expect_miracles"),
        ({"type": "expect_column_values_to_be_null", "kwargs": {"column": "linez"}}, "linez"),
        ({"kwargs": {}}, "expectations.0.type"),
    ],
)
def test_a_faulty_suite_is_named_and_rejects_nobody(tmp_path, expectation, named):
    with pytest.raises(BadInput, match=f"mine.json.*{named}"):
        failed(own(tmp_path, expectation), lines=1)
