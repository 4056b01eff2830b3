"""`tthe study` from end to end, on a scripted model. Its scores say nothing about accuracy."""

import threading
import time

import pytest

from tests.support.quiz import (
    arms,
    item_of,
    model,
    rarely_right,
    solves_by_item,
    tell_draws,
    write_quiz,
    write_tasks,
)
from tests.support.running import evolve, partition, spelled, tthe
from tests.support.scripted.server import ScriptedServer
from tthe.assets.partitions import partition_key
from tthe.home import Home
from tthe.pipelines.definitions import defs
from tthe.pipelines.instance import open_instance
from tthe.report.summary import study_text
from tthe.runs.registration import read_stream
from tthe.store.store import Store
from tthe.study.plan import CONTROL_ANSWERS
from tthe.study.result import StudyResult, study_result

VOTE_ONLY = ("--seeds", 1, "--controls", "vote-executions")


def store():
    return Store(Home.from_environment().store)


def order(name):
    return tuple(task.id for batch in read_stream(store(), name) for task in batch)


def paid(server):
    return sum(sum(usage.values()) for _, usage in server.usages)


def test_the_default_study_matches_its_controls_and_shares_one_limit(tmp_path, monkeypatch):
    tell_draws(monkeypatch)
    answer, full = model(guess=rarely_right), threading.Event()

    def slow(request):
        if server.peak < 3:
            full.wait(120)
        full.set()
        time.sleep(0.02)
        return answer(request)

    with ScriptedServer(slow) as server:
        path = write_quiz(tmp_path, server.url, model={"concurrency": 3})
        result = tthe("study", path)
        sent = len(server.requests)
        assert tthe("study", path) == result
    assert len(server.requests) == sent
    assert server.peak == 3

    found = arms(result)
    controls = ["vote-tokens", "judge-tokens", "vote-executions", "judge-executions"]
    assert list(found) == ["seed", "evolved", *controls]
    for name in controls[:2]:
        assert found[name]["tokens"] == pytest.approx(found["evolved"]["tokens"], rel=0.1)
    assert found["vote-executions"]["draws"] == found["judge-executions"]["draws"] == 3
    assert found["vote-tokens"]["draws"] > found["judge-tokens"]["draws"] > 1
    assert found["judge-tokens"]["score"] > found["vote-tokens"]["score"]
    assert all(arm["low"] <= arm["score"] <= arm["high"] for arm in result["arms"])
    assert result["control"] == "judge-tokens"
    assert result["control_verdict"] == "cannot tell yet"
    assert result["notes"] == []

    names = [f"trial.seed{seed}" for seed in range(3)]
    assert len(set(map(order, names))) == 3
    with open_instance(Home.from_environment()) as instance:
        for asset in defs.resolve_all_asset_keys():
            keys = {partition_key(name, batch) for name in names for batch in range(2)}
            assert instance.get_materialized_partitions(asset) == keys


def test_each_draw_is_paid_for_once_and_a_plain_run_is_reused(tmp_path):
    with ScriptedServer(model(guess=lambda item, nth: -1 - nth)) as server:
        path = write_quiz(tmp_path, server.url)
        plain = evolve(path, "tasks.shuffle=true")
        server.requests.clear()
        result = tthe("study", path, *VOTE_ONLY)
    # 1+GR is 3, and the first of them is the seed arm's own answer.
    assert solves_by_item(server.requests) == dict.fromkeys(range(4), 2)
    assert len(server.requests) == 8
    assert arms(result)["evolved"]["score"] == plain.scores["prequential"]
    assert arms(result)["evolved"]["tokens"] == sum(plain.tokens.values())
    assert result["verdict"] is result["control_verdict"] is None
    assert "no verdict" in study_text(StudyResult(**result))
    assert tthe("audit", path)["batches"] == 2 * len(plain.batches)


def test_overfitting_shows_a_transductive_gain_and_no_prequential_one(tmp_path):
    with ScriptedServer(model(overfits=True)) as server:
        path = write_quiz(tmp_path, server.url)
        result = tthe("study", path, "--seeds", 2, "--controls", "none")
    seed, evolved = result["arms"]
    assert (seed["score"], evolved["score"], evolved["transductive"]) == (0, 0, 1)
    assert result["verdict"] == "cannot tell yet"
    assert solves_by_item(server.requests) == dict.fromkeys(range(4), 2), "seeds shared a reply"


def test_a_lesson_that_carries_over_is_better_and_resetting_loses_it(tmp_path):
    with ScriptedServer(model()) as server:
        path = write_quiz(tmp_path, server.url, tasks=12, search={"batch_size": 6, "branches": 1})
        options = ("--seeds", 2, "--controls", "none", "--ablate", "search.reset=true")
        result = tthe("study", path, *options)
    assert result["verdict"] == "better"
    assert [arm["score"] for arm in result["arms"]] == [0, 0.5, 0]
    verdicts = {(d["arm"], d["baseline"]): d["verdict"] for d in result["differences"]}
    assert verdicts["search.reset=true", "evolved"] == "worse"


def test_held_out_tasks_reach_only_the_frozen_harnesses_of_both_models(tmp_path):
    with ScriptedServer(model()) as server, ScriptedServer(model()) as other:
        path = write_quiz(tmp_path, server.url)
        write_tasks(tmp_path, 6, group=lambda n: f"pair{n // 2}")
        elsewhere = ("--transfer", "other", "--set", f"study.transfer.base_url={other.url}")
        elsewhere += ("--set", "study.transfer.api_key_env=OPENAI_API_KEY")
        result = tthe("study", path, *VOTE_ONLY, "--held-out", 0.2, *elsewhere)
    held_out = set(range(6)) - {int(key[1:]) for key in order("trial.heldout20.seed0")}
    assert len(held_out) == 2
    assert len({item // 2 for item in held_out}) == 1
    mentions = [r for r in server.requests if any(f"item {n}?" in str(r) for n in held_out)]
    for requests in (mentions, other.requests):
        assert sorted(map(item_of, requests)) == sorted([*held_out] * 2)
        assert not any(request["tools"] for request in requests)
    assert {request["model"] for request in other.requests} == {"other"}
    frozen = {a["name"]: (a["score"], a["tasks"]) for a in result["arms"] if a["kind"] == "frozen"}
    assert frozen == {
        "held-out-seed": (0, 2),
        "held-out": (1, 2),
        "transfer-seed": (0, 2),
        "transfer": (1, 2),
    }


def test_one_budget_stops_the_whole_study_and_it_resumes_without_paying_twice(tmp_path):
    options = ("--seeds", 2, "--controls", "vote-executions", "--set", "model.agent_max_tokens=500")
    options += ("--set", "model.max_tokens=100")
    with ScriptedServer(model()) as whole:
        path = write_quiz(tmp_path, whole.url, tasks=2)
        expected = tthe("study", path, *options, home=tmp_path / "apart")
    # Enough for either run alone.
    budget = paid(whole) * 3 // 4
    with ScriptedServer(model()) as server:
        path = write_quiz(tmp_path, server.url, tasks=2)
        stopped = tthe("study", path, *options, "--set", f"budget.tokens={budget}", code=3)
        assert "budget" in stopped["error"]
        assert 0 < paid(server) <= budget
        unfinished = study_result(store(), "trial")
        assert (unfinished.finished, unfinished.verdict) == (False, None)
        assert tthe("study", path, *options) == expected
    assert spelled(server.requests) == spelled(whole.requests)


def test_labels_have_no_say_in_a_control_and_may_arrive_later(tmp_path, monkeypatch):
    tell_draws(monkeypatch)
    options = ("--seeds", 1, "--controls", "vote-tokens,judge-tokens")

    def chosen(name):
        rows = partition(0, f"{name}.seed0").read(CONTROL_ANSWERS)
        return [row.model_dump(exclude={"basis"}) for row in rows]

    with ScriptedServer(model(guess=rarely_right)) as server:
        path = write_quiz(tmp_path, server.url)
        write_tasks(tmp_path, 2, gold=lambda n: None)
        unlabelled = tthe("study", path, *options)
        server.requests.clear()
        write_tasks(tmp_path, 2, gold=lambda n: "SELECT -1")
        wrong = tthe("study", path, *options, "--set", "name=wrong")
        write_tasks(tmp_path, 2)
        labelled = tthe("study", path, *options)
    assert server.requests == []
    assert chosen("wrong") == chosen("trial")
    assert {(arm["score"], arm["tasks"]) for arm in unlabelled["arms"]} == {(None, 2)}
    assert (unlabelled["verdict"], unlabelled["differences"]) == (None, [])
    assert [a["tokens"] for a in unlabelled["arms"]] == [a["tokens"] for a in labelled["arms"]]
    assert (arms(wrong)["judge-tokens"]["score"], arms(labelled)["judge-tokens"]["score"]) == (0, 1)
