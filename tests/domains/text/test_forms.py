"""Labels and JSON: what counts as an answer, and when two are the same."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.domains.text.support import TASK, text_domain
from tthe.domains import FAILED
from tthe.domains.conformance import check
from tthe.domains.text import seed
from tthe.domains.text.content import content
from tthe.domains.text.domain import TextDomain
from tthe.domains.text.grader import TextGrader
from tthe.errors import BadInput
from tthe.tasks.types import Record

LABELS = ["credit_limit", "credit_limit_change", "café", "IT", "it", "7"]
SCHEMA = {
    "type": "object",
    "properties": {
        "name": {"type": "string"},
        "size": {"$ref": "#/$defs/size"},
        "seats": {"type": ["number", "boolean"]},
    },
    "required": ["name"],
    "$defs": {"size": {"enum": ["small", "large", None]}},
}


def graded(domain, answer, gold, method="grade"):
    grader = TextGrader(domain, model=None)
    return getattr(grader, method)(TASK, answer, grader.label(Record("t", "", {"gold": gold})))


@pytest.mark.parametrize(
    ("answer", "gold", "score"),
    [
        (" Credit_Limit\n", "credit_limit", 1),
        ("credit_limit_change", "credit_limit", 0),
        ("CAFE\u0301", "café", 1),
        ("IT", "it", 0),
        ("7", 7.0, 1),
        ("it", ["café", "it"], 1),
        ("it", '["café", "it"]', 1),
        ("nonsense", "nonsense", 0),
    ],
)
def test_labels_are_compared_by_content(tmp_path, answer, gold, score):
    assert graded(text_domain(tmp_path, labels=LABELS), answer, gold) == score


def test_a_labels_file_is_read_as_people_save_it(tmp_path):
    (tmp_path / "labels.txt").write_bytes("\ufeffa \r\n\r\nb c\r\na\r\n".encode())
    domain = text_domain(tmp_path, labels="labels.txt")

    assert domain.spec["labels"] == ["a", "b c"]
    assert domain.outcome(TASK, "The label is a").key == FAILED
    assert "none of the labels" in TextGrader(domain, None).fault(TASK, "z")


@pytest.mark.parametrize(
    ("answer", "score"),
    [
        ('{"seats": 2.0, "size": null, "name": " the  MILL"}', 1),
        ('{"name": "The Mill", "seats": 2, "size": "small"}', 0),
        ('{"name": "The Mill"}', 0),
    ],
)
@pytest.mark.parametrize("spelled", [dict, json.dumps])
def test_json_is_compared_by_content(tmp_path, answer, score, spelled):
    gold = spelled({"name": "The Mill", "seats": 2})
    assert graded(text_domain(tmp_path, schema=SCHEMA), answer, gold) == score


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ('Here: {"name": "a"}', "not JSON"),
        ('{"name": "a", "seats": NaN}', "no NaN"),
        ('{"name": "a", "size": "huge"}', "at $.size, 'huge' is not one of"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_an_invalid_record_fails_with_its_cause(tmp_path, answer, cause):
    outcome = text_domain(tmp_path, schema=SCHEMA).outcome(TASK, answer)
    assert outcome.key == FAILED
    assert cause in outcome.shown


def test_each_field_is_scored_even_where_another_is_invalid(tmp_path):
    domain, gold = text_domain(tmp_path, schema=SCHEMA), {"name": "Mill", "seats": 1}

    def parts(answer):
        return graded(domain, answer, gold, "parts")

    assert parts('{"name": "mill", "seats": true}') == {"name": 1, "size": 1, "seats": 0}
    assert parts('{"name": "Mill", "size": "huge", "seats": 1}') == {
        "name": 1,
        "size": 0,
        "seats": 1,
    }
    assert parts("") == {"name": 0, "size": 0, "seats": 0}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": ["a", "a"]}, "at least two labels"),
        ({"labels": "missing.txt"}, "Cannot read"),
        ({"labels": LABELS, "schema": SCHEMA}, "not both"),
        ({"schema": {"type": "text"}}, "is no JSON Schema"),
        ({"schema": 7}, "is no JSON Schema"),
        ({"schema": {"name": "shop", "schema": SCHEMA}}, "says nothing"),
        ({"schema": {"items": {"$ref": "#/$defs/gone"}}}, "gone"),
        ({"schema": {"items": {"$ref": "other.json"}}}, "other.json"),
    ],
)
def test_bad_options_are_refused_before_any_call(tmp_path, options, message):
    with pytest.raises(BadInput, match=message):
        text_domain(tmp_path, **options)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)


@given(VALUES)
def test_content_has_no_spelling_left_to_set_aside(value):
    assert content(content(value)) == content(value)


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("Label: **Credit limit change**.", "credit_limit_change"),
        ("credit-limit, not café", "credit_limit"),
        ("it", "it"),
        ("No idea", "No idea"),
    ],
)
def test_the_seed_finds_a_label_in_a_reply(reply, label):
    assert seed.first_label(reply, LABELS) == label


def test_the_seed_finds_json_in_a_reply():
    assert seed.first_json('See [the text]: {"a": [1]} and {"b": 2}.') == '{"a": [1]}'
    assert seed.first_json('{"a": [1], "b": ') == '{"a": [1], "b":'


def test_the_example_conforms():
    findings = check(TextDomain.example / "experiment.toml")
    assert [finding for finding in findings if not finding.passed] == []
