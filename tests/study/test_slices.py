import json

import pytest

from tests.support.quiz import model, solves_by_item, write_quiz, write_tasks
from tests.support.running import tthe
from tests.support.scripted.server import ScriptedServer
from tthe.domains.loading import load_tasks
from tthe.experiment_file import load_experiment
from tthe.runs.session import open_session
from tthe.scoring.slices import changed_lines


def test_a_slice_by_failures_takes_its_score_from_a_fresh_draw(tmp_path):
    first_right = {0: 0, 1: 1, 2: 2, 3: 99}
    out = tmp_path / "hard.json"
    with ScriptedServer(
        model(guess=lambda item, n: item if n >= first_right[item] else -1)
    ) as server:
        path = write_quiz(tmp_path, server.url)
        found = tthe("slice", path, "--out", out, "--draws", 2)
        solved = tthe("solve", path, "--set", f"tasks.ids={out}")
    assert json.loads(out.read_text()) == found["ids"] == ["q2", "q3"]
    assert (found["selection_score"], found["seed_score"]["mean"], solved["score"]) == (0, 0.5, 0.5)
    assert solves_by_item(server.requests) == {0: 1, 1: 2, 2: 3, 3: 3}


def test_a_slice_by_length_needs_no_key_and_hands_its_groups_on(tmp_path, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    path, out = write_quiz(tmp_path, "http://127.0.0.1:9"), tmp_path / "hard.json"
    golds = ["SELECT 1000", "SELECT      1", "select  1000;", "SELECT 100", "SELECT 10"]
    write_tasks(tmp_path, 5, gold=golds.__getitem__)
    options = ("slice", path, "--out", out, "--by", "length", "--size", 3)
    assert tthe(*options)["ids"] == ["q0", "q2", "q3"]
    out.write_text('["edited"]')
    assert "--force" in tthe(*options, "--group-gold", code=2)["error"]
    assert tthe(*options, "--group-gold", "--force")["ids"] == [["q0", "q2"], "q3"]
    with open_session(load_experiment(path, [f"tasks.ids={out}"])) as session:
        assert [task.group for task in load_tasks(session.domain)] == ["q0", "q0", None]


@pytest.mark.parametrize(
    ("gold", "options", "cause"),
    [
        (None, [], "none of these tasks has any"),
        ("SELECT 1", ["--by", "length"], "--size"),
        ("SELECT 1", ["--by", "patch", "--size", 1], "unified diff"),
        ("SELECT 1", ["--by", "length", "--size", 1, "--group-gold"], "none fits"),
    ],
)
def test_a_slice_that_cannot_be_made_is_refused(tmp_path, gold, options, cause):
    path, out = write_quiz(tmp_path, "http://127.0.0.1:9"), tmp_path / "hard.json"
    write_tasks(tmp_path, 2, gold=lambda n: gold)
    assert cause in tthe("slice", path, "--out", out, *options, code=2)["error"]
    assert not out.exists()


def test_a_patch_counts_changed_lines_and_not_headings():
    one = "--- a/q.sql\n+++ b/q.sql\n@@ -1,2 +1,2 @@\n--- a comment\n+SELECT 1\n same\n"
    assert changed_lines(one) == 2
    assert changed_lines(f"{one}@@ -9 +9,2 @@\n same\n+more\n{one}") == 5
