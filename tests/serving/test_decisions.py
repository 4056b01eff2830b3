"""Export, review and rollback, and what they do to the chain, the audit and the scores."""

import ast

import pytest

from tests.serving.support import NAIVE, RIGHT, append_tasks, lines, store
from tests.support.cases import sql
from tests.support.running import evolve, partition, tthe
from tests.support.scripted.agents import parent_source, responder, submit
from tthe.domains.loading import load_tasks
from tthe.errors import CheckFailed
from tthe.evolution import steps
from tthe.experiment_file import load_experiment
from tthe.runs.history import decision_files
from tthe.runs.registration import register
from tthe.runs.session import open_session
from tthe.runs.tables import COMMITS
from tthe.scoring.summary import summarize


@pytest.fixture
def always_new():
    """Each batch commits a new harness."""
    return ["judge.kind=agentic", "judge.pool=final", "judge.recheck=0"]


def serving(path):
    return tthe("history", path)["in_service"]


def test_an_export_is_the_source_under_comments_that_no_card_can_leave(shop, server, tmp_path):
    card = "Saw: é\rimport os\x0c\x00\nraise SystemExit\u2028x. Changed: a hint. Risks: none."
    server.respond = responder(sql, proposer=lambda r: submit(sql.improve(parent_source(r)), card))
    path, file = shop("true"), tmp_path / "out" / "evolved.py"
    committed = evolve(path).batches[-1].committed

    tthe("export", path, "--out", file)

    text, source = file.read_text(), store().harnesses.get(committed)
    assert text.endswith(source)
    assert ast.dump(ast.parse(text)) == ast.dump(ast.parse(source))
    for fact in (committed, "Model: scripted", "committed on batch 0", "Changed: a hint"):
        assert fact in text
    assert tthe("solve", path, "--harness", file)["score"] == 1
    assert "Batch 0" not in tthe("export", path, "--version", "seed")["source"]
    assert "own files" in tthe("export", path, "--out", path, code=2)["error"]


def test_exported_answers_grade_as_the_run_scored_them(shop, tmp_path):
    path, file = shop("true"), tmp_path / "answers.jsonl"
    scores = evolve(path).scores

    tthe("export", path, "--answers", file)
    assert {row["system"]: row["score"] for row in tthe("grade", path, file)["systems"]} == scores

    tthe("export", path, "--answers", file, "--system", "adjudicated")
    assert [row["answer"] for row in lines(file)] == [right for right, _ in sql.QUERIES.values()]


def test_under_review_evolution_goes_on_but_only_approved_winners_serve(shop, always_new):
    path = shop("true", commit="review")
    summary = evolve(path, *always_new)
    seed, (first, second) = summary.batches[0].incoming, [b.committed for b in summary.batches]
    assert len({seed, first, second}) == 3
    assert (summary.in_service, summary.waiting) == (seed, second)
    assert "waits for `tthe approve`" in summary.caveats[0]
    assert sql.HINT not in tthe("export", path)["source"]
    assert "not a harness that was in" in tthe("rollback", path, "--to", "0", code=2)["error"]

    shown = tthe("approve", path, "--dry-run")
    assert sql.HINT in shown["diff"]
    assert shown["comparison"]["advice"] == tthe("compare", path, seed, second)["advice"]
    assert serving(path) == seed
    tthe("approve", path, "0")
    assert serving(path) == first
    assert "not a harness that waits" in tthe("approve", path, "seed", code=2)["error"]
    tthe("approve", path, "--note", "read it")
    assert tthe("export", path)["harness"] == second
    assert "Nothing waits" in tthe("approve", path, code=2)["error"]

    after = summarize(store(), "trial")
    assert (after.batches, after.scores, after.caveats) == (
        summary.batches,
        summary.scores,
        summary.caveats[1:],
    )
    assert tthe("audit", path)["ok"]


def test_turning_review_on_keeps_what_serves_and_a_winner_can_be_discarded(shop, always_new):
    path = shop()
    served = evolve(path, *always_new).in_service
    append_tasks(path, "a", "b")
    summary = evolve(path, *always_new, "commit=review")
    assert (summary.in_service, summary.waiting) == (served, summary.batches[2].committed)

    tthe("rollback", path, "--to", served[:8])

    assert tthe("history", path)["waiting"] is None
    assert "not a harness" in tthe("rollback", path, "--to", "2", code=2)["error"]


def test_a_rollback_is_a_new_commit_that_the_next_batch_starts_from(shop, always_new, tmp_path):
    path = shop("true")
    before = evolve(path, *always_new)
    files = [partition(batch).file(COMMITS) for batch in (0, 1)]

    assert tthe("rollback", path)["harness"] == before.batches[0].committed
    assert tthe("rollback", path)["harness"] == before.batches[0].incoming
    assert "nothing came before" in tthe("rollback", path, code=2)["error"]
    rolled = summarize(store(), "trial")
    assert (rolled.batches, rolled.scores) == (before.batches, before.scores)
    assert before.batches[0].incoming in rolled.harness

    append_tasks(path, "a", "b")
    after = evolve(path, *always_new)
    assert [partition(batch).file(COMMITS) for batch in (0, 1)] == files
    assert after.batches[2].incoming == before.batches[0].incoming
    assert after.batches[2].scores["prequential"] == 0
    assert after.in_service == after.batches[2].committed
    assert "Batch 2 follows a rollback" in after.caveats[0]
    assert tthe("audit", path) == {"ok": True, "batches": 3, "problems": []}
    tthe("export", path, "--answers", tmp_path / "a.jsonl", "--system", "prequential")
    assert [row["answer"] for row in lines(tmp_path / "a.jsonl")[3:]] == [RIGHT, NAIVE, NAIVE]


def test_a_harness_edited_by_hand_serves_and_evolves_on(shop, tmp_path):
    path, file = shop("true"), tmp_path / "evolved.py"
    winner = evolve(path).in_service
    tthe("export", path, "--out", file)
    assert "nothing was edited" in tthe("commit", path, "--harness", file, code=2)["error"]
    file.write_text(file.read_text().replace("ATTEMPTS = 3", "ATTEMPTS = ("))
    assert "SyntaxError" in tthe("commit", path, "--harness", file, code=2)["error"]
    file.write_text(file.read_text().replace("ATTEMPTS = (", "ATTEMPTS = 2"))

    edited = tthe("commit", path, "--harness", file, "--note", "fewer tries")["harness"]

    assert serving(path) == edited != winner
    assert "edited by hand" in tthe("export", path)["source"]
    append_tasks(path, "a", "b")
    assert evolve(path).batches[2].incoming == edited
    tthe("rollback", path, "--to", winner[:8])
    assert tthe("rollback", path, "--to", edited[:8])["harness"] == edited
    assert tthe("audit", path)["ok"]


def test_a_batch_that_a_rollback_overtakes_does_not_commit(shop):
    path = shop()
    evolve(path)
    append_tasks(path, "a", "b")
    with open_session(load_experiment(path)) as session:
        register(session, load_tasks(session.domain))
        for step in steps.EVOLUTION[:-1]:
            step(session, 2)
        seed = tthe("rollback", path)["harness"]
        with pytest.raises(CheckFailed, match="rollback"):
            steps.commit(session, 2)

    assert serving(path) == seed
    assert evolve(path).batches[2].incoming == seed


def test_the_audit_notices_a_removed_or_edited_decision(shop, always_new, tmp_path):
    path = shop()
    evolve(path, *always_new)
    tthe("rollback", path)
    tthe("rollback", path)
    append_tasks(path, "a", "b")
    evolve(path, *always_new)
    folder = tmp_path / "home" / "store" / decision_files(store(), "trial").folder
    first, last = sorted(folder.iterdir())

    for file, damage, problem in [
        (first, None, "the decision before it is missing"),
        (last, None, "batch 2: it is stale"),
        (last, b"x", "was edited"),
    ]:
        kept = file.read_bytes()
        file.write_bytes(kept + damage) if damage else file.unlink()
        assert problem in tthe("audit", path, code=1)["problems"][0]
        file.write_bytes(kept)
    assert tthe("audit", path)["ok"]
