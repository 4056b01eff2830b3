"""`show`, `diff`, and what `report` does before a browser is involved."""

import json
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from tests.report.runs import Stored, markup, remove
from tests.support.cases import sql
from tests.support.running import tthe
from tests.support.synthetic_run import Synthesizer
from tthe.cli import app
from tthe.report import overview
from tthe.report.lineage import ancestry, card_parts
from tthe.report.steps import Texts
from tthe.runs import digests
from tthe.runs.history import links
from tthe.runs.tables import COMMITS, SEED_TRACES
from tthe.scoring.summary import summarize
from tthe.scoring.tables import LABELS, SCORES


def printed(stored, command, *arguments):
    arguments = [command, *map(str, (stored.path, *arguments))]
    result = CliRunner().invoke(app, arguments, env={"TTHE_HOME": str(stored.home)})
    assert result.exit_code == 0, result.output
    return " ".join(result.stdout.split())


def test_show_gives_the_run_by_file_or_by_name(shop):
    shown, summary = shop.tthe("show"), summarize(shop.store, "trial")
    by_name = json.dumps(tthe("show", "trial", home=shop.home))
    assert by_name == json.dumps(shown).replace(str(shop.path), "trial")
    assert shown["scores"] == summary.scores
    assert {r["name"]: r["tokens"] for r in shown["cost"]["roles"]} == summary.tokens
    assert [(p["candidate"], p["kept"]) for p in shown["policies"]] == [("b1r1", 1), ("b1r2", 1)]
    text = printed(shop, "show")
    assert text.startswith("By your labels, the evolved harness looks better, but")
    assert "On 2 tasks that it had not learned from, it scored 100%, and the original 0%" in text
    assert "2 of 8 proposals, as `refusal` (the model declined)" in text
    assert "0/b1r2 Step 2." in text
    assert "Selection regret: 0.0 points" in text

    prices = ("--set", "budget.prices.input=1000000", "--set", "budget.prices.output=0")
    cost = shop.tthe("show", *prices)["cost"]["evolution"]
    assert cost["dollars"] - 1.25 * cost["cached"] <= cost["input"] <= cost["dollars"]


def test_show_gives_a_batch_a_candidate_and_a_trace(shop):
    batch = printed(shop, "show", "--batch", 0)
    assert "q1 A 0.10 wrong A 0.10 wrong A 0.10 wrong B 0.90 right" in batch
    assert "b2r1 incumbent explore failed - - - refusal" in batch

    candidate = printed(shop, "show", "--candidate", "0/b1r2")
    assert candidate == printed(shop, "show", "--batch", 0, "--candidate", "b1r2")
    assert candidate == printed(shop, "show", "--candidate", "final")
    for part in (markup("card"), "committed", "loads passed", sql.HINT):
        assert part in candidate
    assert shop.tthe("show", "--candidate", "0/b2r1")["source"] is None
    assert sql.HINT not in shop.tthe("show", "--candidate", "seed")["source"]

    trace = printed(shop, "show", "--task", "q1")
    assert "Trace of b1r2" in trace
    assert markup("reply") in trace
    assert "\x1b" not in trace
    seed = shop.tthe("show", "--task", "q3", "--candidate", "seed")
    assert (seed["batch"], seed["trace"]["answer"]) == (1, sql.QUERIES[seed["prompt"]][1])


def test_diff_takes_every_kind_of_name(shop):
    def added(*names):
        lines = shop.tthe("diff", *names)["diff"].split("\n")[2:]
        text = "\n".join(line for line in lines if line.startswith("+"))
        return markup("source") in text, sql.HINT in text

    final = shop.tthe("diff")["after"]
    assert added() == added(0) == added("service", final[:8].upper()) == (True, True)
    assert added("0/b1r1") == added("seed", "0/b1r1") == (True, False)
    assert added("0/b1r2") == added(final) == added("0/b1r1", 1) == (False, True)
    assert "No line differs" in printed(shop, "diff", 1)
    assert printed(shop, "diff").startswith("--- ")


def test_an_approval_changes_what_is_in_service(shop, tmp_path):
    stored = shop.copy(tmp_path)
    stored.tthe("approve", "--note", "read it")
    assert stored.tthe("diff", "service", "final")["diff"] == ""
    assert "read it" in printed(stored, "show")
    assert "waits for" not in printed(stored, "show")


def test_a_run_in_progress_counts_only_what_is_done(shop, tmp_path):
    stored = shop.copy(tmp_path)
    for table in (SCORES, SEED_TRACES):
        remove(stored, table, 1)
    assert "Not scored yet: 1 batch, from batch 1" in printed(stored, "show")
    assert "seed" not in stored.tthe("show", "--batch", 1)["columns"]
    remove(stored, COMMITS, 1)
    remove(stored, SCORES, 0)
    text = printed(stored, "show")
    assert text.startswith("The run is unfinished, after 1 of 2 batches.")
    assert f"tthe run {stored.path}" in text
    assert "scored" not in text.replace("Not scored", "").replace("was scored", "")


def test_a_study_is_shown_whole_or_by_run(study):
    assert "vote-tokens" in printed(study, "show")
    assert "--run" in study.tthe("diff", code=2)["error"]
    assert study.tthe("show", "--run", "seed1")["experiment"] == "trial.seed1"
    assert "zero" in tthe("diff", "trial.seed0", home=study.home)["diff"]


def test_an_unfinished_study_has_no_verdict_and_says_how_to_go_on(study, tmp_path):
    stored = study.copy(tmp_path)
    remove(stored, COMMITS, 1, "trial.seed1")
    conclusion = stored.tthe("show")["conclusion"]
    headline = "The study is unfinished, with 1 of 2 runs done, so there is no verdict yet."
    assert (conclusion["headline"], conclusion["sentences"]) == (headline, [])
    assert "the same `tthe study` command" in conclusion["next"]["text"]


def test_a_long_run_is_shown_from_digests_until_a_batch_changes(tmp_path, monkeypatch):
    stored = Stored("long", tmp_path)
    Synthesizer(stored.store, "long", branches=1, rounds=1).write(40)
    afresh = stored.tthe("show")
    for module in (digests, overview):
        monkeypatch.setattr(module, "SHORT_RUN", 1)
    assert stored.tthe("show") == afresh
    (kept,) = (tmp_path / "state" / "overviews").iterdir()
    shutil.rmtree(
        tmp_path / "store" / "tables" / "candidate_traces" / "experiment=long" / "batch=00003"
    )
    assert stored.tthe("show") == afresh
    kept.unlink()
    assert stored.tthe("show") == afresh

    partition = stored.store.partition("long", 2)
    partition.write(LABELS, partition.read(LABELS)[1:])
    assert (stored.tthe("show")["unscored"], afresh["unscored"]) == ([2], [])


def test_ancestry_follows_each_commit_back_to_the_seed(graded):
    chain = list(links(graded.store, "graded"))
    seed = harness = chain[0].commit.incoming
    edits = ancestry(chain, chain[-1].commit.committed, seed)
    assert len(edits) > 1
    for edit in edits:
        assert edit.parent.candidate.harness == harness
        harness = edit.candidate.harness
    assert harness == chain[-1].commit.committed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["show", "--batch", 9], "The last that has is 1"),
        (["show", "--task", "q9"], "No committed batch has a task `q9`"),
        (["show", "--task", "q0", "--batch", 1], "Batch 1 has no task"),
        (["show", "--task", "q0", "--candidate", "b2r1"], "It has seed, incumbent"),
        (["show", "--candidate", "b1r1"], "such as `0/b1r2`"),
        (["show", "--candidate", "0/b9"], "has no candidate `b9`"),
        (["show", "--run", "seed0"], "has no run"),
        (["show", "--set", "name=other"], "no experiment or study `other`. It has trial"),
        (["diff", "seed"], "has no parent"),
        (["diff", "0/b2r1"], "its proposer failed (refusal"),
        (["diff", ""], "names no one harness"),
        (["report", "--out", "."], "is not a file"),
    ],
)
def test_bad_input_is_named(shop, arguments, message):
    assert message in shop.tthe(*arguments, code=2)["error"]


def test_a_report_replaces_only_a_page_and_creates_no_store(shop, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "did not write" in shop.tthe("report", "--out", shop.path, code=2)["error"]
    assert "no store" in tthe("report", shop.path, code=2)["error"]
    assert not (tmp_path / "home").exists()

    page = tmp_path / shop.tthe("report")["path"]
    first = page.read_text()
    shop.tthe("report")
    assert page.read_text() == first
    assert "default-src &#39;none&#39;" in first
    assert shop.tthe("report", "--no-traces")["bytes"] < len(first)


@given(st.lists(st.text("ab\n", max_size=30)))
def test_shared_paragraphs_give_each_text_back(texts):
    shared = Texts()
    numbers = [shared.numbers(text) for text in texts]
    paragraphs = list(shared.paragraphs)
    assert ["\n\n".join(paragraphs[n] for n in own) for own in numbers] == texts


def test_a_card_is_split_however_it_was_laid_out():
    parts = [("Saw", "a."), ("Changed", "b."), ("Risks", "c.")]
    assert card_parts("Saw: a. Changed: b. Risks: c.") == parts
    assert card_parts("**Saw:** a.\n\n**Changed**: b.\nRisks:\nc.") == parts
    assert card_parts("Left unChanged: all.") == [("", "Left unChanged: all.")]
