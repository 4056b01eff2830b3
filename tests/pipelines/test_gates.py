"""A blocking check that fails stops the commit, however the batch was launched."""

import json

import dagster as dg
import pytest

from tests.support.dagster_runs import checks_of, launch
from tests.support.running import partition, tthe
from tthe.assets.selection import committed_harness
from tthe.pipelines.definitions import EVOLUTION
from tthe.runs import tables
from tthe.runs.history import head_of
from tthe.runs.rows import Belief, CandidateRow
from tthe.store.store import Partition
from tthe.store.tables import Table

ONE_BATCH = {"search": {"batch_size": 4, "branches": 1, "rounds": 1}}
STUDY = ("--seeds", 1, "--controls", "none")


class Leaky(CandidateRow):
    gold_score: float = 1


def leak(table, rows):
    return Table(table.name, Leaky), [Leaky(**vars(row)) for row in rows]


def changing(**values):
    return lambda table, rows: (table, [row.model_copy(update=values) for row in rows])


FAULTS = {
    "tasks_distinct": (tables.BATCH_TASKS, lambda table, rows: (table, [*rows, rows[0]])),
    "traces_complete": (tables.TRACES, lambda table, rows: (table, rows[1:])),
    "cases_complete": (tables.CASES, lambda table, rows: (table, rows[1:])),
    "beliefs_in_range": (tables.CASES, changing(beliefs=[Belief(outcome="", answer="", belief=2)])),
    "candidates_examined": (tables.CANDIDATE_SIGNALS, lambda table, rows: (table, [])),
    "winner_passed_gates": (tables.VERDICTS, changing(winner="nobody")),
    "no_gold_upstream": (tables.CANDIDATES, leak),
}


def spoil(monkeypatch, check):
    """The step itself works, and what it writes is damaged."""
    target, damage, write = *FAULTS[check], Partition.write

    def spoiling(self, table, rows):
        write(self, *(damage(table, rows) if table is target else (table, rows)))

    monkeypatch.setattr(Partition, "write", spoiling)


def own_suite(path, most_tokens, severity="critical"):
    kwargs = {"column": "tokens", "max_value": most_tokens}
    rule = {"type": "expect_column_values_to_be_between", "kwargs": kwargs, "severity": severity}
    path.with_name("suite.json").write_text(json.dumps({"expectations": [rule]}))


def commits():
    return partition().store.files.names(f"tables/{tables.COMMITS.name}")


def test_each_blocking_check_before_the_commit_is_tried_here():
    specs = [spec for stage in EVOLUTION for spec in stage.asset.check_specs]
    blocking = {spec.name for spec in specs if spec.blocking}
    assert blocking == {*FAULTS, "predecessor_committed", "your_suite"}


@pytest.mark.parametrize("check", [*FAULTS, "your_suite"])
def test_no_commit_follows_a_failed_check(shop, monkeypatch, check):
    path, _ = shop(**ONE_BATCH, checks={"commit": "suite.json"})
    own_suite(path, most_tokens=0 if check == "your_suite" else 10**9)
    if check in FAULTS:
        spoil(monkeypatch, check)

    assert f"{check} failed" in tthe("run", path, code=1)["error"]
    assert f"{check} failed" in tthe("study", path, *STUDY, code=1)["error"]
    result = launch("evolve", 0)
    assert {name for name, it in checks_of(result).items() if not it.passed} == {check}
    assert f"{check} failed" in launch("evolve", 0, only=[committed_harness.key]).cause
    assert commits() == []


def test_a_batch_waits_for_the_commit_before_it(shop, monkeypatch):
    path, server = shop()
    monkeypatch.setattr("tthe.evolution.steps.add_commit", _commit_stale)
    assert "predecessor_committed failed" in tthe("run", path, code=1)["error"]
    assert "no current commit" in tthe("study", path, *STUDY, code=1)["error"]
    sent = len(server.requests)
    assert "batch 0 has no current commit" in launch("evolve", 1).cause
    assert partition(1).file(tables.INCOMING) is partition(1).file(tables.COMMITS) is None
    assert len(server.requests) == sent


def _commit_stale(partition, commit):
    partition.write(tables.COMMITS, [commit.model_copy(update={"incoming": commit.committed})])


def test_a_mended_suite_lets_the_run_go_on_and_a_warning_only_tells(shop):
    path, server = shop(**ONE_BATCH, checks={"commit": "suite.json"})
    own_suite(path, most_tokens=0)
    assert "task q0: tokens is" in tthe("run", path, code=1)["error"]
    sent = len(server.requests)
    own_suite(path, most_tokens=0, severity="warning")
    found = checks_of(launch("evolve", 0))["your_suite"]
    assert (found.passed, found.severity) == (False, dg.AssetCheckSeverity.WARN)
    assert (head_of(partition().store, "trial").batches, len(server.requests)) == (1, sent)


def test_a_users_suite_puts_a_candidate_out_and_no_check_turns_red(shop):
    path, _ = shop(**ONE_BATCH, checks={"candidate": "short.yaml"})
    path.with_name("short.yaml").write_text(
        "expectations:\n"
        "  - type: expect_column_values_to_be_between\n"
        "    kwargs: {column: lines, max_value: 3}\n"
        "    meta: {check: short}\n"
    )
    (batch,) = tthe("run", path)["batches"]
    assert (batch["proposals"], batch["committed"]) == ({"out": 1}, batch["incoming"])
    assert partition().read(tables.CANDIDATES)[1].reason.startswith("short: lines is")
    assert all(found.passed for found in checks_of(launch("evolve", 0)).values())
