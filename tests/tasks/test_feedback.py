"""Thumbs, comments and corrections."""

import json

import pytest

from tests.tasks.support import delimited, domain_of, saved
from tthe.domains.loading import feedback, load_tasks
from tthe.errors import BadInput
from tthe.tasks.feedback import Feedback, row_feedback

TASKS = "id,question,answer\n7,Where?,Oslo\n8,When?,May\n"


@pytest.mark.parametrize(
    ("liked", "spellings"),
    [
        (True, [True, 1, 1.0, "1.0", "+1", "Thumbs up", "THUMBS_UP", "👍🏽", "Good!", [1], "[1]"]),
        (False, [False, 0, -1, "-1.0", "thumbs-down", "👎", "Not helpful", "FALSE", [1, 0]]),
    ],
)
def test_thumbs_are_read_as_people_spell_them(liked, spellings):
    assert {row_feedback({"feedback": x}, "here") for x in spellings} == {Feedback(liked)}


def test_other_text_is_a_comment_and_an_object_may_hold_all():
    given = {"rating": "down", "comment": "Too long", "correction": {"city": "Oslo"}}

    assert row_feedback({"feedback": "No such shop"}, "") == Feedback(comment="No such shop")
    assert row_feedback({"feedback": given}, "") == Feedback(False, "Too long", '{"city": "Oslo"}')
    assert row_feedback({"Thumbs down": "x"}, "") == Feedback(False)
    assert row_feedback({"feedback": " ", "thumbs_down": False, "answer": "Oslo"}, "") is None


def test_a_column_of_feedback_is_no_part_of_the_task_and_never_brings_gold(tmp_path):
    rows = [["id", "question", "answer", "feedback"], [7, "Where?", "Oslo", "down"], [8, "When?"]]
    path = saved(tmp_path, "t.csv", delimited(rows))

    assert feedback(domain_of(path)) == {"7": Feedback(False)}
    assert load_tasks(domain_of(path)) == load_tasks(domain_of(saved(tmp_path, "u.csv", TASKS)))
    assert feedback(domain_of(path, fields=["feedback"])) == {}
    assert (
        feedback(domain_of(path, columns={"prompt": "feedback"}, ids=saved(tmp_path, "i", "7")))
        == {}
    )


def test_feedback_in_a_log_is_about_the_logged_answer(tmp_path):
    chat = [{"role": "user", "content": "Where?"}, {"role": "assistant", "content": "Bergen"}]
    rows = [{"messages": chat}, {"messages": chat, "vote": "👎", "correction": "Oslo"}]
    path = saved(tmp_path, "log.json", json.dumps(rows))

    assert feedback(domain_of(path, columns={"feedback": "vote"})) == {
        "0": Feedback(False, "", "Oslo", "Bergen")
    }


def test_a_file_of_feedback_adds_up_and_is_read_again_when_it_changes(tmp_path):
    (tmp_path / "said").mkdir()
    domain = domain_of(saved(tmp_path, "t.csv", TASKS), feedback="said")
    assert feedback(domain) == {}

    text = "Task ID;Thumbs;Comment;Correction;Answer\n7;down;Wrong city;;Bergen\n7;;;Oslo;\n"
    saved(tmp_path, "said/may.csv", text)
    assert feedback(domain) == {"7": Feedback(False, "Wrong city", "Oslo", "Bergen")}

    saved(tmp_path, "said/may.csv", text + "7;up;;;Oslo\n")
    assert feedback(domain) == {"7": Feedback(True, answer="Oslo")}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,rating\n7,1\n8,5\n", "row 3 of said.csv: 5 is a mark on a scale"),
        ("id,comment\n,Wrong\n", "no `id`"),
        ("id,gold\n7,Oslo\n", "needs a column `feedback`"),
        (None, "does not exist"),
    ],
)
def test_unusable_feedback_is_named(tmp_path, text, message):
    if text:
        saved(tmp_path, "said.csv", text)
    with pytest.raises(BadInput, match=message):
        feedback(domain_of(saved(tmp_path, "t.csv", TASKS), feedback="said.csv"))
