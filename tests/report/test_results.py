"""The DataFrames and the DuckDB views."""

import subprocess
import sys
from pathlib import Path

import duckdb
import fsspec
import pytest

from tests.report.runs import roll_back_first_batch
from tthe.errors import BadInput
from tthe.results import open_results
from tthe.runs.tables import TRACES
from tthe.scoring.summary import summarize
from tthe.scoring.tables import LABELS

DOCS = Path(__file__).parents[2] / "docs" / "reference"


def test_the_views_agree_with_the_summary_and_the_report(shop):
    results, summary = open_results(shop.path, home=shop.home), summarize(shop.store, "trial")
    assert results["scores"].groupby("kind").score.mean().to_dict() == summary.scores
    assert results["usage"].groupby("role").tokens.sum().to_dict() == summary.tokens

    answers = results.sql("FROM answers WHERE batch = 0 AND task_id = ?", ["q1"])
    assert answers[["candidate", "committed", "belief", "gold_score"]].values.tolist() == [
        ["b1r1", False, 0.1, 0],
        ["b1r2", True, 0.9, 1],
        ["incumbent", False, 0.1, 0],
    ]
    assert results.trace(answers.trace[1]).answer == answers.answer[1]
    assert "def solve" in results.source(answers.harness[1])
    failed = results.sql("SELECT gate FROM gates WHERE NOT passed AND candidate = 'b2r2'")
    assert failed.gate.tolist() == ["loads", "loads"]
    assert "health" in set(results["signals"].signal)
    with pytest.raises(BadInput, match="gold_scores"):
        results["gold_score"]


def test_the_casebook_is_a_view_and_results_display_themselves(learner):
    results = open_results(learner.path, home=learner.home)
    book = results["casebook"].set_index("task_id")
    assert len(book) == 27
    assert book.loc["q0", ["answer", "belief", "incoming_belief"]].tolist() == [
        "SELECT 0",
        0.9,
        0.1,
    ]
    assert book.feedback.q0 == "Items start at zero."
    assert results["usage"].tokens.sum() == sum(summarize(learner.store, "trial").tokens.values())
    for shown in (repr(results), results._repr_html_()):
        assert "estimate, the evolved harness is better" in shown


def test_only_current_revisions_are_read(shop, tmp_path):
    stored = shop.copy(tmp_path)
    partition = stored.store.partition("trial", 0)
    partition.write(TRACES, partition.read(TRACES)[:1])
    partition.write(LABELS, partition.read(LABELS)[:1])
    roll_back_first_batch(stored)

    results = open_results("trial", home=stored.home)

    assert results["traces"].task_id.tolist() == ["q0", "q1"]
    assert results["gold_labels"].task_id.tolist() == ["q0"]
    assert results["gold_scores"].empty
    assert results["decisions"].kind.tolist() == ["rollback"]


def test_a_study_gives_all_of_its_runs_from_a_store_that_is_no_folder(study):
    bucket = fsspec.filesystem("memory")
    bucket.put(str(study.home / "store"), "/reports", recursive=True)
    try:
        scores = open_results("trial", store="memory://reports")["arm_scores"]
    finally:
        bucket.rm("/reports", recursive=True)
    assert scores.groupby("experiment").size().to_dict() == {"trial.seed0": 4, "trial.seed1": 4}
    control = next(arm for arm in study.tthe("show")["arms"] if arm["name"] == "vote-tokens")
    assert scores.gold_score.mean() == control["score"]


def test_the_database_reads_no_file_and_the_manual_names_every_table(unlabelled):
    results = open_results(unlabelled.path, home=unlabelled.home)
    database = results.connect()
    with pytest.raises(duckdb.PermissionException):
        database.execute("FROM read_text(?)", [str(unlabelled.path)])
    with pytest.raises(duckdb.Error):
        database.execute("SET enable_external_access = true")

    manual = (DOCS / "store.md").read_text()
    assert [name for name in results if f"`{name}`" not in manual] == []


def test_reading_results_imports_no_dagster(shop, tmp_path):
    code = (
        "import sys, tthe.report.html, tthe.report.terminal; from tthe.results import open_results;"
        f"open_results('trial', home={str(shop.home)!r})['answers'];"
        "assert 'dagster' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
