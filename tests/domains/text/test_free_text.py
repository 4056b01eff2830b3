"""Free text: grouping by meaning, and grading by a model. The replies here are scripted."""

from types import SimpleNamespace

import pytest

from tests.domains.text.support import TASK, text_domain
from tthe.domains import FAILED, Outcome
from tthe.domains.loading import chosen_records, load_tasks
from tthe.domains.text.grader import TextGrader
from tthe.errors import BadInput

ANSWERS = ["In Oslo.", "Bergen", "The shop is in Oslo", "in  oslo."]


def numbers_of(prompt, word):
    lines = (line.partition(". ") for line in prompt.splitlines())
    return [int(n) for n, _, text in lines if n.isdigit() and word in text.lower()]


def grouped(domain, answers, reply):
    prompts = []

    def ask(prompt):
        prompts.append(prompt)
        return reply(prompt)

    outcomes = [domain.outcome(TASK, a) if a else Outcome(key=FAILED) for a in answers]
    return [outcome.key for outcome in domain.together(TASK, answers, outcomes, ask)], prompts


def test_wordings_of_one_fact_become_one_outcome_in_one_call(tmp_path):
    def reply(prompt):
        return f"Not [[1, 2, 3]], but {[numbers_of(prompt, 'oslo'), numbers_of(prompt, 'bergen')]}"

    keys, prompts = grouped(text_domain(tmp_path), [*ANSWERS, ""], reply)

    assert keys[0] == keys[2] == keys[3] != keys[1]
    assert keys[4] == FAILED
    assert len(prompts) == 1
    assert len(numbers_of(prompts[0], "")) == 3
    assert grouped(text_domain(tmp_path), ANSWERS[::-1], reply) == (keys[3::-1], prompts)


@pytest.mark.parametrize("reply", ["", "They agree.", "[[1, 2], [2, 3]]", "[[1, 4]]", "[[0, 1]]"])
def test_a_muddled_reply_merges_nothing(tmp_path, reply):
    keys, _ = grouped(text_domain(tmp_path), ANSWERS[:3], lambda _: reply)
    assert len(set(keys)) == 3


def test_nothing_is_asked_of_one_wording_or_of_labels(tmp_path):
    assert grouped(text_domain(tmp_path), ["Oslo", "oslo", ""], str)[1] == []
    assert grouped(text_domain(tmp_path, labels=["a", "b"]), ["a", "b"], str)[1] == []


def grade(folder, row, answer, *replies, **settings):
    domain, calls = text_domain(folder, [{"prompt": TASK.prompt, **row}], settings), []

    def ask(call):
        calls.append(call.request.messages[0]["content"])
        return SimpleNamespace(text=replies[call.repeat], stop="end", detail="")

    grader = TextGrader(domain, SimpleNamespace(ask=ask))
    return grader.grade(TASK, answer, grader.label(*chosen_records(domain))), calls


def test_the_grader_model_sees_every_reference_and_the_rules(tmp_path):
    (tmp_path / "rules.md").write_text("Name the city, never the street.")
    row, reply = {"gold": ["Oslo", "Christiania"]}, "Verdict: wrong? No.\n**Verdict:** Right"
    score, (prompt,) = grade(tmp_path, row, "In the capital", reply, rules="rules.md")

    assert score == 1
    assert all(text in prompt for text in ("- Oslo\n- Christiania", "the capital", "the street"))
    assert grade(tmp_path, row, "Bergen", "Verdict: wrong")[0] == 0
    assert grade(tmp_path, row, "christiania ") == (1, [])


def test_a_rubric_gives_the_share_of_its_points(tmp_path):
    row = {"rubric": ["Names the city", "Is polite"]}
    score, calls = grade(tmp_path, row, "Oslo!", "Points: 3 of 2", "Points: 1 of 2")

    assert score == 0.5
    assert "- Is polite" in calls[0]


def test_no_verdict_is_not_a_wrong_answer(tmp_path):
    with pytest.raises(BadInput, match="no verdict on task t"):
        grade(tmp_path, {"gold": "Oslo"}, "The capital", *["Hard to say."] * 3)


@pytest.mark.parametrize("column", ["rubric", "criteria"])
def test_a_rubric_is_gold(tmp_path, column):
    settings = {"tasks": {"path": "tasks.jsonl", "fields": [column]}}
    with pytest.raises(BadInput, match="gold"):
        load_tasks(text_domain(tmp_path, [{"prompt": "Where?", column: "Oslo"}], settings))
