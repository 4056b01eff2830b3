"""What a commit records, what may change under it, and what goes stale."""

import json

import dagster as dg
import pytest

from tests.support.cases import sql
from tests.support.dagster_runs import launch
from tests.support.running import commits, partition
from tests.support.scripted.agents import parent_source, responder, submit
from tests.support.scripted.server import text_of
from tthe import __version__
from tthe.assets.partitions import partition_key
from tthe.evolution.steps import PINNED
from tthe.home import Home
from tthe.pipelines.instance import open_instance
from tthe.runs.tables import BATCH_TASKS, COMMITS, VERDICTS
from tthe.scoring.summary import summarize
from tthe.util.values import sha256


def test_a_commit_records_where_it_came_from(finished):
    batch = partition(1)
    commit = batch.one(COMMITS)
    assert commit.incoming == partition(0).one(COMMITS).committed
    assert commit.committed == sha256(batch.store.harnesses.get(commit.committed))
    assert commit.task_hashes == [row.task_hash for row in batch.read(BATCH_TASKS)]
    assert (commit.model, commit.version) == ("scripted", __version__)
    assert json.loads(commit.settings)["search.rounds"] == 2
    assert commit.reason == batch.one(VERDICTS).reason
    assert [pin.file for pin in commit.evidence] == list(map(batch.file, PINNED))


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ("seed=1", "`seed` was 0 and is now 1"),
        ("model.name=other", '`model.name` was "scripted" and is now "other"'),
        ("search.batch_size=3", "`search.batch_size` was 2 and is now 3"),
        ("judge.kind=signals", "`judge.kind`"),
        ("limits.model_calls=2", "`limits.model_calls`"),
        ("harness={folder}/mine.py", "the seed harness was edited (harness.py)"),
    ],
)
def test_a_changed_setting_is_refused_by_name(finished, setting, named):
    finished.path.with_name("mine.py").write_text("def solve(task, ctx):\n    return ''\n")
    error = finished.run(setting.format(folder=finished.path.parent), code=2)["error"]
    assert named in error
    assert "--set name=trial-2" in error
    assert finished.server.requests == []


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda rows: rows[1].update(question="Why?"), "task q1 was edited"),
        (lambda rows: rows.pop(2), "task q2 was removed"),
        (lambda rows: rows.reverse(), "the tasks were reordered"),
    ],
)
def test_changed_tasks_are_refused_by_name(finished, change, named):
    with finished.editing_tasks() as rows:
        change(rows)
    assert named in finished.run(code=2)["error"]


def test_the_permitted_changes_keep_the_experiment(finished, unbroken, monkeypatch):
    """The copy also has another folder and another endpoint address."""
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    result = finished.run(
        "budget.tokens=1",
        "model.api_key_env=OTHER_KEY",
        "model.retry_seconds=1",
        "model.concurrency=1",
        "sandbox.kind=process",
    )
    assert result["batches"] == unbroken.result["batches"]
    assert finished.server.requests == []
    assert finished.tthe("audit")["ok"]


def test_appended_tasks_continue_the_chain_and_labels_can_follow(finished, unbroken):
    with finished.editing_tasks() as rows:
        rows.append({"id": "new", "question": "How many orders are there? Count them all."})
    result = finished.run()
    assert commits(result)[:2] == commits(unbroken.result)
    assert commits(result)[2][0] == commits(result)[1][1]
    assert (result["scored_tasks"], result["scores"]) == (4, unbroken.result["scores"])
    assert "Count them all" in text_of(finished.server.requests[0])

    sent = finished.sent()
    with finished.editing_tasks() as rows:
        rows[-1]["sql"] = "SELECT 4"
    labelled = finished.run()
    assert (labelled["scored_tasks"], labelled["scores"]["seed"]) == (5, 2 / 5)
    assert (commits(labelled), finished.sent()) == (commits(result), sent)


def waits_on_predecessor(instance, batch):
    key = dg.AssetCheckKey(dg.AssetKey("incoming_harness"), "predecessor_committed")
    records = instance.event_log_storage.get_asset_check_execution_history(key, limit=100)
    wanted = partition_key("trial", batch)
    return not next(r.evaluation for r in records if r.partition == wanted).passed


def test_another_commit_makes_later_batches_stale_until_they_are_renewed(finished, unbroken):
    def proposer(request):
        return submit(sql.improve(parent_source(request)) + "# Another edit.\n")

    finished.run()  # Registers this copy's server, which the job then calls.
    for file in finished.files("replies/*/*"):
        if json.loads(file.read_text())["usage"]["role"] == "proposer":
            file.unlink()
    finished.server.respond = responder(sql, proposer=proposer)
    store = partition().store
    with open_instance(Home(finished.home)) as instance:
        assert launch("evolve", 0).result.success
        stale = summarize(store, "trial")
        first, second = stale.batches
        assert first.committed != second.incoming
        assert (first.stale, second.stale) == (False, True)
        assert (stale.scored_tasks, stale.scores) == (2, first.scores)
        assert set(second.scores.values()) == {None}
        assert waits_on_predecessor(instance, 1)
        assert "batch 1: it is stale" in finished.tthe("audit", code=1)["problems"][0]

        assert launch("evolve", 1).result.success
        renewed = summarize(store, "trial")
        assert renewed.batches[1].incoming == first.committed
        assert (renewed.scored_tasks, renewed.scores) == (4, unbroken.result["scores"])
        assert not waits_on_predecessor(instance, 1)
    assert finished.tthe("audit")["ok"]
