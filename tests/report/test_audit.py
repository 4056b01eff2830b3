"""`tthe audit` names each file that was edited or deleted."""

import shutil
from pathlib import Path

import pytest

from tests.support.running import partition
from tthe.runs.tables import BEHIND_A_COMMIT, CANDIDATES, COMMITS, SEED_TRACES, TRACES, VERDICTS
from tthe.scoring.tables import SCORES


def table_file(table, batch=0):
    return partition(batch).revisions(table).locate(partition(batch).file(table))


BLOBS = {
    "committed harness": lambda p: p.store.harnesses.locate(p.one(COMMITS).committed),
    "seed harness": lambda p: p.store.harnesses.locate(p.one(COMMITS).incoming),
    "trace": lambda p: p.store.traces.locate(p.read(TRACES)[1].trace),
    "transcript": lambda p: p.store.transcripts.locate(p.read(CANDIDATES)[-1].transcript),
}


def edit(file):
    file.write_bytes(file.read_bytes() + b" ")


def problems(trial):
    result = trial.tthe("audit", code=1)
    assert not result["ok"]
    return "\n".join(result["problems"])


def test_an_untouched_run_passes_without_a_key(finished):
    assert finished.tthe("audit") == {"ok": True, "batches": 2, "problems": []}


@pytest.mark.parametrize(("harm", "words"), [(edit, "was edited"), (Path.unlink, "is missing")])
def test_each_file_behind_a_commit_is_checked(finished, harm, words):
    files = [locate(partition()) for locate in BLOBS.values()]
    for file in map(Path, [*files, *map(table_file, BEHIND_A_COMMIT)]):
        kept = file.read_bytes()
        harm(file)
        assert f"batch 0: {file} {words}" in problems(finished)
        file.write_bytes(kept)


@pytest.mark.parametrize("table", [COMMITS, SEED_TRACES, SCORES], ids=lambda table: table.name)
def test_an_edited_commit_or_score_is_caught(finished, table):
    edit(file := Path(table_file(table, 1)))
    assert f"{file} was edited" in problems(finished)


@pytest.mark.parametrize("batch", [0, 1])
def test_a_deleted_commit_is_caught(finished, batch):
    Path(table_file(COMMITS, batch)).unlink()
    assert f"batch {batch}: its commit is missing" in problems(finished)


def test_a_deleted_folder_of_verdicts_is_caught(finished):
    shutil.rmtree(Path(table_file(VERDICTS)).parents[2])
    assert problems(finished).count("is missing") == 2


def test_a_commit_that_is_not_the_winner_is_caught(finished):
    commit = partition(1).one(COMMITS)
    forged = commit.model_copy(update={"committed": partition(0).one(COMMITS).incoming})
    partition(1).write(COMMITS, [forged])
    assert "batch 1: the committed harness is not the verdict's winner" in problems(finished)


@pytest.mark.parametrize("part", ["settings", "stream"])
def test_edited_settings_or_tasks_are_caught(finished, part):
    edit(file := finished.files(f"experiments/trial/{part}/*")[-1])
    assert f"{file} was edited" in str(finished.tthe("audit", code=1))


def test_an_experiment_that_never_ran_is_bad_input(trial):
    assert "has no experiment `trial`" in trial.tthe("audit", code=2)["error"]
