import time

import pytest

from tests.support.cases import sql
from tests.support.running import evolve, partition, tthe
from tests.support.scripted.agents import (
    branch_and_round,
    opening,
    parent_source,
    role_of,
    submit,
    tool_results,
)
from tests.support.scripted.server import Ending, text_of, tool_call
from tthe.evolution.propose.copying import copied
from tthe.runs.tables import CANDIDATES
from tthe.tasks.types import Task
from tthe.util.clock import Clock
from tthe.util.concurrency import gather

ONE = {"batch_size": 4, "branches": 1}
PREFIX = "def solve(task, ctx):\n    "

BAD_CHILDREN = {
    "def solve(:": "loads",
    "raise RuntimeError\n" + PREFIX + "return ''": "loads",
    "answer = 1": "keeps_contract",
    "def solve(task):\n    return ''": "keeps_contract",
    PREFIX + "return 7": "keeps_contract",
    PREFIX + "return 'SELECT 1' if 'many' in task.prompt else 1 / 0": "no_more_crashes",
    PREFIX + "return {'q1': 'SELECT 1'}.get(task.id, '')": "does_not_embed_batch",
    PREFIX + "return 'What is the total of the shipped orders?'": "does_not_embed_batch",
}


@pytest.fixture
def shop(shop):
    def start(roles=None, search=(), **settings):
        return shop(roles, search={**dict(search), "review": False}, **settings)

    return start


def test_each_gate_puts_its_kind_of_child_out_and_leaves_the_parent(shop):
    sources = list(BAD_CHILDREN)
    path, _ = shop(
        {"proposer": lambda request: submit(sources[branch_and_round(request)[0] - 1])},
        search={"batch_size": 4, "branches": len(sources)},
    )
    (batch,) = evolve(path).batches
    incumbent, *children = partition().read(CANDIDATES)
    assert [child.state for child in children] == ["out"] * len(sources)
    assert [child.reason.partition(":")[0] for child in children] == list(BAD_CHILDREN.values())
    assert incumbent.final
    assert batch.committed == batch.incoming


def test_a_child_that_never_ends_is_put_out(shop, monkeypatch):
    def proposer(request):
        untimed.undo()
        return submit(PREFIX + "while True: pass")

    path, _ = shop({"proposer": proposer}, search=ONE, limits={"solve_seconds": 0.3})
    with monkeypatch.context() as untimed:
        untimed.setattr(Clock, "working", lambda self: 0)  # The parent may take its time.
        (batch,) = evolve(path).batches
    incumbent, child = partition().read(CANDIDATES)
    assert (child.state, child.reason.partition(":")[0]) == ("out", "terminates")
    assert incumbent.final
    assert batch.committed == batch.incoming


def test_each_branch_edits_its_own_parent_under_its_own_stance(shop):
    def proposer(request):
        branch, round_ = branch_and_round(request)
        broken = (branch, round_) == (2, 1)
        return submit(parent_source(request) + ("(" if broken else f"# {branch}.{round_}\n"))

    path, server = shop(
        {"proposer": proposer}, search={"batch_size": 4, "branches": 3, "rounds": 2}
    )
    evolve(path)
    rows = partition().read(CANDIDATES)[4:]
    assert [(row.parent, row.stance) for row in rows] == [
        ("b1r1", "repair"),
        ("incumbent", "explore"),
        ("b3r1", "audit"),
    ]
    assert partition().store.harnesses.get(rows[2].harness).endswith("# 3.1\n# 3.2\n")
    assert all(not gate.passed for gate in rows[0].gates if gate.name == "changes_something")
    later = [r for r in server.requests if role_of(r) == "proposer" and branch_and_round(r)[1] == 2]
    assert all("b2r1: loads: SyntaxError" in opening(request) for request in later)


def test_a_proposer_reads_probes_edits_checks_and_submits_its_working_copy(shop):
    seen = []
    turns = [
        [
            tool_call("read_trace", candidate="incumbent", task_id="q1"),
            tool_call("sql", task_id="q1", query="SELECT DISTINCT status FROM orders"),
            tool_call("list_traces", candidate="nobody"),
            tool_call("bash", command="ls"),
        ],
        [
            tool_call("edit_harness", old="no such text", new=""),
            tool_call("edit_harness", old='SYSTEM = "', new=f'SYSTEM = "{sql.HINT} '),
            tool_call("check_harness"),
        ],
        [tool_call("submit_harness", summary="Saw codes.", task_id="q1")],
    ]

    def proposer(request):
        seen.extend(tool_results(request))
        return turns[len(request["messages"]) // 2]

    summary = evolve(shop({"proposer": proposer}, search=ONE)[0])
    trace, probe, nobody, bash, missed, _, check = seen
    assert trace.endswith("status = 'shipped'")
    assert '["P"]' in probe
    assert "must be one of: incumbent" in nobody
    assert "no such tool" in bash
    assert "occurs 0 times" in missed
    assert "No problem" in check
    child = partition().read(CANDIDATES)[1]
    assert (child.state, child.card, child.prompted_by) == ("valid", "Saw codes.", "q1")
    assert summary.scores["transductive"] == 1


def test_a_long_trace_is_paged_and_its_answer_is_never_cut(shop, tmp_path):
    answer = "SELECT 1 -- " + "z" * 30_000
    (tmp_path / "long.py").write_text(PREFIX + f"ctx.llm('y' * 25_000); return {answer!r}")
    seen = []

    def proposer(request):
        seen.extend(tool_results(request))
        read = {"candidate": "incumbent", "task_id": "q0"}
        pages = [tool_call("read_trace", **read, page=page) for page in (None, 1, 2, 3)]
        return [tool_call("submit_harness", summary="No change.")] if seen else pages

    evolve(shop({"proposer": proposer}, search=ONE, harness="long.py")[0])
    assert "characters left out" in seen[0]
    assert all(text.endswith(answer) for text in seen)
    assert sum(text.count("y" * 10) for text in seen[1:]) >= 2498
    assert partition().read(CANDIDATES)[1].state == "unchanged"


@pytest.mark.parametrize(
    ("reply", "reason", "calls"),
    [
        (Ending("max_tokens", "def sol"), "cut_off", 1),
        (Ending("refusal", "No."), "refusal", 1),
        ("I would change the prompt.", "never_submitted", 2),
        ([tool_call("read_harness")], "never_submitted", 5),
    ],
)
def test_a_proposer_that_does_not_submit_fails_with_its_reason(shop, reply, reason, calls):
    path, server = shop({"proposer": lambda request: reply}, search={**ONE, "turns": 5})
    assert evolve(path).batches[0].setbacks == {reason: 1}
    assert sum(role_of(request) == "proposer" for request in server.requests) == calls


def test_a_full_context_ends_the_conversation(shop):
    roles = {"proposer": lambda request: [tool_call("read_harness")]}
    path, server = shop(roles, search={**ONE, "context_tokens": 2000})
    evolve(path)
    asked = [request for request in server.requests if role_of(request) == "proposer"]
    assert len(asked) == 2
    assert "This is your last turn" in text_of(asked[-1])


def test_a_run_with_no_valid_proposal_says_so(shop):
    result = tthe("run", shop({"proposer": lambda request: "Hello."}, search=ONE)[0])
    why, what = result["notes"][:2]
    assert "1 of 1 proposal, as `never_submitted`" in why
    assert what.startswith("No proposal was valid, so the harness's code did not change")


@pytest.mark.parametrize(("preset", "remembers"), [("default", True), ("paper", False)])
def test_proposers_hear_of_the_last_verdict_and_of_rejected_edits(shop, preset, remembers):
    def proposer(request):
        source, branch = parent_source(request), branch_and_round(request)[0]
        return submit(sql.improve(source)) if branch == 2 else submit(source + "#", "A comment.")

    path, server = shop({"proposer": proposer}, preset=preset)
    evolve(path)
    last = opening([r for r in server.requests if role_of(r) == "proposer"][-1])
    assert ("One of them fits the data." in last) == ("A comment. [judged" in last) == remembers


@pytest.mark.parametrize(
    ("evidence", "traces", "signals"),
    [("traces", True, True), ("signals", False, True), ("answers", False, False)],
)
def test_what_proposers_may_see_is_a_setting(shop, evidence, traces, signals):
    path, server = shop(search={**ONE, "evidence": evidence, "probes": traces})
    evolve(path)
    request = next(r for r in server.requests if role_of(r) == "proposer")
    tools = {tool["name"] for tool in request["tools"]}
    assert ("read_trace" in tools) == ("sql" in tools) == traces
    assert ("Signal literals failed" in opening(request)) == signals


TASKS = [
    Task("3", "Which customers in Oslo have ordered more than twice since the spring sale?"),
    Task("shop-104", "列出所有在奥斯陆下过订单的客户"),
]
ANSWER = (
    "SELECT c.name FROM customers c JOIN orders o ON o.customer = c.id "
    "WHERE c.city = 'Oslo' GROUP BY c.id HAVING count(*) > 2"
)


def embedded(source, parent, tasks, answers, common):
    held = copied([source], [parent], tasks, answers, common)
    measured = {
        f"names task {''.join(held.task_ids)}": held.task_ids,
        "task text": len(held.from_task) > 7 or len(held.whole_task) > 4,
        "part of an answer": len(held.from_answer) > 15 or len(held.whole_answer) > 7,
    }
    return next((finding for finding, found in measured.items() if found), None)


@pytest.mark.parametrize(
    ("source", "found"),
    [
        ("ROUNDS = 3; NOTE = '3'", None),
        ("ctx.log(task.id); ROUNDS = 3", None),
        ("HINT = \"Join with JOIN orders o ON o.customer = c.id. A city is like 'Oslo'.\"", None),
        ("x = [call.id for call in calls if call.name.startswith('3')], row['id']", None),
        ("x = task.id == '3'", "names task 3"),
        ("def solve(t, c): return t['id'] == '3'", "names task 3"),
        ("x = int(task.id) == 3", "names task 3"),
        ("x = 'shop-104'", "names task shop-104"),
        ("x = ('customers in OSLO have ordered '\n 'more than twice')", "task text"),
        (r"x = 'customers in\nOslo have ordered\tmore than twice'", "task text"),
        ("x = '所有在奥斯陆下过订单'", "task text"),
        (f"x = {ANSWER.lower()!r}", "part of an answer"),
    ],
)
def test_embedding_the_batch(source, found):
    result = embedded(source, "", TASKS, [ANSWER], "")
    assert found in result if found else result is None
    assert embedded(source, source, TASKS, [ANSWER], "") is None


def test_branches_can_be_checked_at_once():
    """CPython 3.11's parser fails if a finalizer lets another thread parse meanwhile."""

    class Litter:
        def __del__(self):
            time.sleep(0.001)

    def check(depth):
        for _ in range(10):
            litter = Litter()
            litter.cycle = litter
            del litter
            source = f"x = {'[' * depth}{'[1],' * 2000}{']' * depth}"
            assert embedded(source, "", TASKS, [], "") is None

    gather(check, range(1, 5))
