"""Each label audit can fail, as an asset check in Dagster's history, and none feeds back."""

import json

from tests.support.dagster_runs import latest_checks
from tests.support.running import commits, partition, tthe
from tthe.assets.partitions import parse_key
from tthe.scoring.tables import HEADLINE, SCORES
from tthe.store.store import Partition


def failed_checks(trial):
    """{(check, batch): what it lists}."""
    latest = latest_checks(trial.home, "gold_scores").items()
    return {
        (name, parse_key(key)[1]): str(it.metadata["which"])
        for (name, key), it in latest
        if not it.passed
    }


def test_sound_labels_pass_every_audit(unbroken):
    assert failed_checks(unbroken.trial) == {}
    assert unbroken.result["scored_tasks"] == 4


def test_broken_gold_is_reported_and_left_out_of_every_score_alike(finished, unbroken):
    with finished.editing_tasks() as rows:
        rows[1]["sql"] = "SELECT nothing FROM nowhere"
        rows.append({**rows[2], "sql": "SELECT 'Oslo'"})
    result = finished.run()

    failed = failed_checks(finished)
    assert set(failed) == {("gold_passes_grader", 0), ("one_label_per_task", 1)}
    assert "q1" in failed["gold_passes_grader", 0]
    assert "q2" in failed["one_label_per_task", 1]
    assert (set(result["broken_gold"]), result["scored_tasks"]) == ({"q1", "q2"}, 2)
    assert "q1 (the gold query fails" in " ".join(result["notes"])
    scores = partition(0).read(SCORES) + partition(1).read(SCORES)
    for kind in HEADLINE:
        counted = {row.task_id for row in scores if row.kind == kind and row.gold_score is not None}
        assert counted == {"q0", "q3"}, kind
    assert result["scores"]["seed"] == 0.5
    assert commits(result) == commits(unbroken.result)
    assert finished.server.requests == []


def test_repeated_tasks_and_orphaned_labels_are_flagged(finished):
    with finished.editing_tasks() as rows:
        rows.append({**rows[0], "id": "again", "question": rows[0]["question"] + " "})
    labels = finished.path.with_name("labels.json")
    labels.write_text(json.dumps([{"id": "stray", "sql": "SELECT 1"}]))
    said = finished.run_saying(f"tasks.labels={labels}")

    failed = failed_checks(finished)
    assert {check for check, _ in failed} == {"no_duplicate_tasks", "no_orphan_labels"}
    assert "repeats task q0" in failed["no_duplicate_tasks", 2]
    assert "stray" in failed["no_orphan_labels", 2]
    assert "again: it repeats task q0" in said
    assert said.count("stray: no such task") == 1


def test_scores_of_another_harness_fail_a_run_or_a_study_until_mended(finished, monkeypatch):
    write = Partition.write

    def mixing_up(self, table, rows):
        if table is SCORES:
            rows = [row.model_copy(update={"harness": "another"}) for row in rows]
        write(self, table, rows)

    monkeypatch.setattr(Partition, "write", mixing_up)
    with finished.editing_tasks() as rows:
        rows[0]["sql"] = "SELECT 4"

    for _ in range(2):
        assert "transductive scores are not those of" in finished.run(code=1)["error"]
    assert set(failed_checks(finished)) == {("scores_match_commit", 0)}
    study = ("study", finished.path, "--seeds", 1, "--controls", "none")
    study += ("--set", "search.rounds=0", "--set", "search.batch_size=4")
    for _ in range(2):
        assert "scores_match_commit failed" in tthe(*study, code=1)["error"]

    monkeypatch.setattr(Partition, "write", write)
    assert finished.run()["scored_tasks"] == 4
    assert tthe(*study)["finished"]
