"""The default search: review, the casebook, what is proposed, and what is accepted."""

import json
import random
import re
from contextlib import ExitStack

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import parcels
from tests.support.parcels import harness, parcel_of, truth
from tests.support.running import evolve, partition
from tests.support.scripted.agents import (
    branch_and_round,
    opening,
    role_of,
    shown_answers,
    submit,
    tool_results,
)
from tests.support.scripted.server import ScriptedServer, text_of, tool_call
from tthe.evolution.judge.acceptance import compare
from tthe.experiment_file import build_experiment
from tthe.harness.stored import get_harness
from tthe.runs.tables import CANDIDATES, CASEBOOK, CASES, COMMITS, VERDICTS

WITH_EXAMPLES = """
def solve(task, ctx):
    shown = ";".join(example.prompt for example in ctx.examples(100))
    return ctx.llm(f"{task.prompt} beside {shown}", "skill %d salt 0")
"""


@pytest.fixture
def sort(tmp_path):
    with ExitStack() as servers:

        def run(seed, proposer=None, roles=None, **settings):
            server = servers.enter_context(ScriptedServer(parcels.model(proposer, **(roles or {}))))
            path = parcels.experiment(tmp_path, server.url, seed, **settings)
            return evolve(path), server, path

        yield run


def asked(server, role):
    return [request for request in server.requests if role_of(request) == role]


def committed(batch):
    return get_harness(partition().store, partition(batch).one(COMMITS).committed)


def test_upheld_answers_cost_one_review_each_and_no_proposer(sort):
    _, server, _ = sort(harness(100))
    assert not asked(server, "proposer")
    assert len(asked(server, "adjudicator")) == 30
    assert len(partition(2).read(CASEBOOK)) == 30


def test_an_equal_and_much_cheaper_child_wins_and_is_asked_for_sparingly(sort):
    _, server, _ = sort(harness(100, calls=5))
    assert committed(0).listing() == harness(100)
    assert len(asked(server, "proposer")) == 1
    assert partition(0).read(CANDIDATES)[1].stance == "shorten"


def test_an_equal_child_that_costs_more_loses(sort):
    summary, _, _ = sort(harness(50), lambda request: submit(harness(50, calls=2)), tasks=10)
    assert summary.batches[0].committed == summary.batches[0].incoming


def test_the_judges_answer_is_the_best_known_and_no_outcome_is_ruled_on_twice(sort):
    summary, server, _ = sort(harness(0), tasks=10)
    for case in partition().read(CASES):
        assert case.answer == case.best.answer == truth(parcel_of(case.task.prompt))
    assert len(asked(server, "adjudicator")) == 10
    assert summary.scores["transductive"] == 1
    assert "Best known answer, belief 0.90" in opening(asked(server, "proposer")[0])


def test_a_judges_answer_that_fails_goes_back_once(sort):
    def judge(request):
        return [tool_call("submit_ruling", beliefs=[0.1], reason="No.", answer="no such bin")]

    _, server, _ = sort(harness(0), roles={"adjudicator": judge}, tasks=1, search={"turns": 1})
    assert "Your answer fails" in text_of(asked(server, "adjudicator")[1])
    assert partition().read(CASES)[0].find("no such bin").belief == 0


def test_a_lone_failure_waits_for_another(sort, tmp_path):
    def solver(request):
        parcel = parcel_of(text_of(request))
        hard = parcel in ("0-3", "0-25") and "skill 100" not in text_of(request)
        return next(b for b in parcels.BINS if (b != truth(parcel)) == hard)

    _, server, _ = sort(harness(90), roles={"solver": solver})
    assert [len(partition(batch).read(CANDIDATES)) for batch in range(3)] == [1, 1, 2]
    failing = opening(asked(server, "proposer")[0]).partition("# Cases that it does not")[0]
    assert "## Task p3\n" in failing
    assert "## Task p25\n" in failing
    verdict = partition(2).one(VERDICTS)
    assert "p3" not in verdict.recheck.task_ids
    assert not verdict.recheck.passed
    assert verdict.ledger.contender


def failing_on(wrong):
    """A solver that gets the parcels wrong which `wrong` lists for its harness's skill."""

    def solver(request):
        text = text_of(request)
        number = int(parcel_of(text).partition("-")[2])
        hard = any(f"skill {key} " in text and number in numbers for key, numbers in wrong.items())
        return next(b for b in parcels.BINS if (b != truth(parcel_of(text))) == hard)

    return {"solver": solver}


def test_small_gains_add_up(sort):
    """Each child mends one task of its batch, which alone proves nothing."""
    later = (20, 21, 22, 23)
    solver = failing_on({1: (0, 1, *later), 2: (1, *later), 3: (1, *later[1:])})

    def proposer(request):
        return submit(harness(3 if "skill 2 " in opening(request).rpartition("# Your")[2] else 2))

    sort(harness(1), proposer, solver, search={"rounds": 1})
    assert [partition(batch).one(COMMITS).winner for batch in (0, 1)] == ["incumbent"] * 2
    assert partition(2).read(CANDIDATES)[-1].parents == ["carried"]
    assert committed(2).files["harness.py"] == harness(3)


def test_a_fix_for_a_rare_task_is_kept_once_it_has_harmed_no_others(sort):
    solver = failing_on({1: (0, 1), 100: (1,)})
    sort(harness(1), roles=solver, tasks=40, search={"rounds": 1})
    winners = [partition(batch).one(COMMITS).winner for batch in range(4)]
    assert winners == ["incumbent"] * 3 + ["carried"]
    assert "changed none of 30 other tasks" in partition(3).one(COMMITS).reason


def test_half_of_the_waiting_failures_are_kept_for_the_race(sort):
    """The first search spends the allowance, so the second batch's failures all wait."""
    solver = failing_on({1: (0, 1, *range(10, 18))})

    def proposer(request):
        skill = 100 if "## Task p10\n" in opening(request) else 1
        return [tool_call("submit_harness", source=harness(skill), summary="long" * 10_000)]

    _, server, _ = sort(harness(1), proposer, solver, search={"allowance": 500})
    shown = [
        n for n in range(10, 18) if f"## Task p{n}\n" in opening(asked(server, "proposer")[-1])
    ]
    assert shown == [10, 11, 12, 13]
    recheck = partition(2).one(VERDICTS).recheck
    assert {"p14", "p15", "p16", "p17"} <= set(recheck.task_ids)
    assert recheck.passed
    assert len(asked(server, "proposer")) == 2  # The allowance had room for one branch only.


def test_a_lead_that_is_not_proven_runs_again_without_a_proposer(sort):
    sort(harness(1), roles=failing_on({1: (0, 1, 2, 10, 11, 12), 100: (3,)}), tasks=20)
    assert [partition(batch).one(COMMITS).winner for batch in (0, 1)] == ["incumbent", "carried"]
    assert not any(row.round for row in partition(1).read(CANDIDATES))


def test_a_proposer_tries_its_draft_within_a_counted_budget(sort):
    seen = []
    turns = [
        [
            tool_call("write_harness", source="def solve(task, ctx): 1 / 0"),
            tool_call("try_harness"),
        ],
        [tool_call("write_harness", source=harness(100)), tool_call("try_harness")],
        [tool_call("try_harness")],
        [tool_call("submit_harness", summary="Tried.", files={"notes.md": "Bins are numbered."})],
    ]

    def proposer(request):
        seen.extend(tool_results(request)[-1:])
        return turns[len(request["messages"]) // 2]

    sort(harness(0), proposer, tasks=10, search={"branches": 1, "tries": 14})
    assert "ZeroDivisionError" in seen[0]
    assert re.match("4 of 4 .* among them p0, p1, p2, p3, which your parent failed", seen[1])
    assert "no tries left" in seen[2]
    assert sum(u.role == "solver" for u in partition().read(CANDIDATES)[1].usage) == 4
    assert committed(0).files["notes.md"] == "Bins are numbered."


def test_a_draft_is_tried_on_tasks_that_its_proposer_makes_up(sort):
    seen = []
    echo = "def solve(task, ctx):\n    ctx.log(f'of {task.id}')\n    return task.prompt.upper()"
    made_up = {"p1": {"a box": "bin1", "a tube": ""}, "p2": {"a sack": "bin2", "bin3": "bin3"}}
    turns = [
        [
            tool_call("write_harness", source=echo),
            tool_call("try_harness", made_up=made_up),
        ],
        [tool_call("read_trace", task_id="made-up-3")],
        [tool_call("try_harness", task_ids=["made-up-1"], made_up={"p1": {"a drum": ""}})],
        [tool_call("try_harness", made_up={"p99": {"a crate": ""}})],
        submit(harness(100)),
    ]

    def proposer(request):
        seen.extend(tool_results(request)[-1:])
        return turns[len(request["messages"]) // 2]

    sort(harness(0), proposer, tasks=10, search={"branches": 1, "tries": 5})
    assert seen[0].startswith("1 of 4 ")
    assert re.findall("Answer: (.*)", seen[0]) == ["A BOX", "A TUBE", "A SACK"]
    assert re.findall("Log: of (.*)", seen[0]) == ["p1", "p1", "p2"]
    assert re.findall("(.*), for which you gave no answer", seen[0]) == ["made-up-2"]
    assert "of p2" in seen[1]
    assert "made-up-1: a box\n  The same answer as before." in seen[2]
    assert "1 tasks untried" in seen[2]
    assert "must be one of: p0" in seen[3]
    assert {case.task_id for case in partition().read(CASES)} == {f"p{n}" for n in range(10)}


def test_a_proposer_cannot_read_the_trace_of_a_task_that_it_is_not_shown(sort):
    seen = []

    def proposer(request):
        seen.extend(tool_results(request)[-2:])
        reading = [tool_call("read_trace", task_id=key) for key in ("p0", "p19")]
        return submit(harness(100)) if seen else reading

    sort(harness(0), proposer, tasks=20, search={"branches": 1, "batch_size": 20})
    assert "[reply]" in seen[0]
    assert "has not been run" in seen[1] and "p18" not in seen[1]


def test_a_draft_that_is_too_long_can_be_tried_but_not_submitted(sort):
    seen, padding = [], "".join(f"\nunused_{n} = {n}" for n in range(30))
    turns = [
        [tool_call("write_harness", source=harness(100) + padding), tool_call("try_harness")],
        [tool_call("submit_harness", summary="Long.")],
        submit(harness(100)),
    ]

    def proposer(request):
        seen.extend(tool_results(request)[-1:])
        return turns[len(request["messages"]) // 2]

    sort(harness(0), proposer, tasks=10, search={"branches": 1, "added_lines": 20})
    assert seen[0].startswith("10 of 10 ")
    assert "Not submitted" in seen[1] and "stays_short" in seen[1]


def test_a_short_trace_keeps_the_solvers_reply_however_long_the_prompt(sort):
    wordy = """def solve(task, ctx):
    filler = "\\n".join(f"{n} for {task.prompt}" for n in range(300))
    ctx.llm(f"skill 0 salt 0 {task.prompt}", system=filler)
    ctx.log("between the calls")
    return ctx.llm(f"skill 0 salt 0 {task.prompt}", system=filler[::-1])"""
    _, server, _ = sort(wordy, tasks=10, search={"branches": 1})
    trace = opening(asked(server, "proposer")[0]).split("<trace>")[1].split("</trace>")[0]
    assert trace.count("[reply]") == 2
    assert "between the calls" in trace


def test_a_draft_is_also_tried_on_earlier_cases_that_the_race_does_not_use(sort):
    seen = []

    def solver(request):
        parcel = parcel_of(text_of(request))
        hard = "skill 0" in text_of(request) or parcel in ("0-21", "0-22")
        return next(b for b in parcels.BINS if (b != truth(parcel)) == hard)

    def proposer(request):
        seen.extend(tool_results(request)[-1:])
        trying = [tool_call("write_harness", source=harness(0)), tool_call("try_harness")]
        return submit(harness(99)) if seen else trying

    sort(harness(90), proposer, {"solver": solver}, search={"branches": 1}, judge={"recheck": 5})
    assert seen[0].count("an earlier task: parcel") == 10
    raced = partition(2).one(VERDICTS).recheck.task_ids
    assert len(raced) == 5
    assert not any(f"\n{key}, " in seen[0] for key in raced)


def test_the_judge_is_not_shown_a_solves_examples(sort):
    _, server, _ = sort(WITH_EXAMPLES % 100, tasks=20)
    assert all(opening(request).count("parcel") == 1 for request in asked(server, "adjudicator"))


@pytest.mark.parametrize(
    "files", [{"harness.py": harness(100) + "#\n" * 400}, {"notes.md": "x" * 4001}]
)
def test_code_and_notes_are_bounded(sort, files):
    def proposer(request):
        return [tool_call("submit_harness", summary="Long.", files=files)]

    sort(harness(0), proposer, tasks=10, search={"branches": 1})
    assert partition().read(CANDIDATES)[1].reason.startswith("stays_short")


def test_children_that_win_on_different_tasks_are_merged(sort):
    def solver(request):
        text = text_of(request)
        number = int(parcel_of(text).partition("-")[2])
        right = "skill 100" in text or f"skill {1 + number % 2} " in text
        return next(b for b in parcels.BINS if (b == truth(parcel_of(text))) == right)

    def proposer(request):
        branch, round_ = branch_and_round(request)
        return submit(harness(branch if round_ == 1 else 100))

    sort(harness(0), proposer, {"solver": solver}, tasks=10)
    merged = partition().read(CANDIDATES)[-1]
    assert (merged.stance, merged.parents) == ("merge", ["b1r1", "b2r1"])
    assert partition().one(COMMITS).winner == merged.name


def test_no_solve_gets_the_case_of_its_own_task_or_group(sort):
    def proposer(request):
        return submit(WITH_EXAMPLES % (60 if "skill 0" in opening(request) else 100))

    search = {"allowance": 10**6, "rounds": 1, "evidence": "signals"}
    settings = {"group": lambda number: f"g{number % 15}", "search": search}
    _, server, _ = sort(harness(0), proposer, tasks=40, **settings)
    pairs = [text_of(r).partition(" beside ") for r in asked(server, "solver")]
    pairs = [(parcel_of(own), shown.split(";")) for own, _, shown in pairs if shown]
    assert any(partition(batch).one(VERDICTS).recheck for batch in range(4))
    assert max(len(shown) for _, shown in pairs) > 30
    for own, shown in pairs:
        groups = {int(parcel_of(text)[2:]) % 15 for text in shown}
        assert int(own[2:]) % 15 not in groups


def test_each_commit_holds_the_examples_so_far(sort):
    sort(WITH_EXAMPLES % 100, tasks=20)
    rows = [committed(batch).files["examples.jsonl"].splitlines() for batch in (0, 1)]
    assert list(map(len, rows)) == [10, 20]
    assert all(row["answer"] == truth(parcel_of(row["prompt"])) for row in map(json.loads, rows[1]))
    assert committed(0).code == committed(1).code


def test_rules_reach_every_role(sort, tmp_path):
    (tmp_path / "rules.md").write_text("Glass goes in bin3.")
    seed = harness(0).replace("task.prompt", "task.prompt + ' ' + ctx.rules")
    _, server, _ = sort(seed, lambda request: submit(seed), tasks=10, rules="rules.md")
    assert {role_of(r) for r in server.requests} == {"solver", "adjudicator", "proposer"}
    assert all("Glass goes in bin3." in text_of(request) for request in server.requests)
    assert partition().one(COMMITS).rules == "Glass goes in bin3."


def test_feedback_outweighs_the_judge_also_when_it_comes_late(tmp_path):
    other = next(b for b in parcels.BINS if b != truth("0-1"))
    file = tmp_path / "feedback.csv"
    file.write_text("id,feedback,correction\np0,down,\n")
    with ScriptedServer(parcels.model()) as server:
        for tasks in (10, 20):
            path = parcels.experiment(tmp_path, server.url, harness(100), tasks)
            evolve(path, "tasks.feedback=feedback.csv")
            file.write_text(f"id,feedback,correction\np0,down,\np1,,{other}\n")
    first, second = partition(1).read(CASEBOOK)[:2]
    assert (first.best, second.best.answer, second.beliefs[0].belief) == (None, other, 0)
    assert partition(1).one(COMMITS).feedback == 1
    told = [r for r in asked(server, "adjudicator") if "The owner's feedback" in opening(r)]
    assert shown_answers(told[0])[0].startswith(truth("0-0"))


@pytest.fixture(scope="module")
def defaults(tmp_path_factory):
    table = {"name": "x", "domain": "text", "tasks": {"path": "t.csv"}, "model": {"name": "m"}}
    return build_experiment(table, tmp_path_factory.mktemp("defaults"))


@pytest.mark.parametrize("disputes", [1, 3, 10, 40])
def test_noise_alone_is_rarely_accepted(defaults, disputes):
    dice = random.Random(0)
    draws = ([(dice.random(), dice.random()) for _ in range(disputes)] for _ in range(1000))
    assert sum(compare(defaults, "x", pairs, 40, 0).accepted for pairs in draws) < 30


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1)), max_size=20), st.floats(-0.1, 0.1))
def test_two_harnesses_never_both_replace_each_other(defaults, pairs, cost):
    turned = [pair[::-1] for pair in pairs]
    one, other = compare(defaults, "x", pairs, 20, cost), compare(defaults, "y", turned, 20, -cost)
    assert not (one.accepted and other.accepted)
