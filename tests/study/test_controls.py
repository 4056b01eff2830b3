"""The controls that draw once, and matching in dollars. Scripted scores are no accuracy."""

import json
import re

import pytest

from tests.support import parcels
from tests.support.quiz import arms
from tests.support.running import tthe
from tests.support.scripted.agents import role_of, submit
from tests.support.scripted.server import ScriptedServer, text_of

SMALL = {"search": {"batch_size": 4, "branches": 1, "rounds": 1}, "judge": {"strictness": 0}}
WITH_EXAMPLES = """
def solve(task, ctx):
    shown = " ".join(f"<{example['prompt']}>" for example in ctx.examples(100))
    return ctx.llm(f"{task.prompt} {shown}", system="skill 100 salt 0")
"""


def solves(server):
    return [request for request in server.requests if role_of(request) == "solver"]


def group_of(text):
    return int(re.search(r"parcel 0-(\d+)", text)[1]) // 3


def test_the_teacher_answers_and_examples_come_from_other_groups_of_earlier_batches(tmp_path):
    def solver(request):
        text = text_of(request).rpartition("The task to answer now:")[2]
        is_helped = request["model"] == "wise" or "Similar tasks" in text_of(request)
        return parcels.truth(parcels.parcel_of(text)) if is_helped else "no bin"

    with ScriptedServer(parcels.model(solver=solver)) as server:
        more = {**SMALL, "model": {"teacher": "wise"}, "group": lambda n: f"g{n // 3}"}
        path = parcels.experiment(tmp_path, server.url, parcels.harness(0), 9, **more)
        found = arms(tthe("study", path, "--seeds", 1, "--controls", "teacher,examples"))
    scores = {name: arm["score"] for name, arm in found.items()}
    assert scores == {"seed": 0, "evolved": 0, "teacher": 1, "examples": pytest.approx(5 / 9)}
    assert sum(request["model"] == "wise" for request in solves(server)) == 9
    helped = [text for text in map(text_of, solves(server)) if "Similar tasks" in text]
    assert len(helped) == 5
    for shown, _, asked in (text.partition("The task to answer now:") for text in helped):
        assert group_of(asked) not in map(group_of, re.findall(r"parcel \S+", shown))


def test_no_arm_sends_the_solvers_key_to_another_address(tmp_path):
    with ScriptedServer(parcels.model()) as server, ScriptedServer(parcels.model()) as other:
        model = {"teacher": {"name": "wise", "base_url": other.url}}
        path = parcels.experiment(tmp_path, server.url, parcels.harness(100), 2, model=model)
        tthe("study", path, "--seeds", 1, "--controls", "teacher")
    assert len(solves(other)) == 2
    assert (server.keys, other.keys) == ({"Bearer dummy-key-for-tests"}, {"Bearer -"})


def test_a_held_out_arm_never_gets_the_case_of_its_own_task_or_group(tmp_path):
    """Even where the seed harness came with a case of every task."""
    with ScriptedServer(parcels.model(lambda request: submit(WITH_EXAMPLES))) as server:
        more = {**SMALL, "harness": "mine", "group": lambda n: f"g{n // 3}"}
        path = parcels.experiment(tmp_path, server.url, "", 9, **more)
        (seed := tmp_path / "mine").mkdir()
        (seed / "harness.py").write_text(WITH_EXAMPLES)
        rows = map(json.loads, (tmp_path / "parcels.jsonl").read_text().splitlines())
        cases = ({"prompt": r["prompt"], "group": r["group"], "answer": r["gold"]} for r in rows)
        (seed / "examples.jsonl").write_text("\n".join(map(json.dumps, cases)))
        found = arms(tthe("study", path, "--seeds", 1, "--controls", "none", "--held-out", 0.3))
    assert found["held-out"]["tasks"] == 3
    texts = list(map(text_of, solves(server)))
    assert set(map(group_of, texts)) == {0, 1, 2}
    for text in texts:
        assert set(map(group_of, re.findall("<.*?>", text))) == {0, 1, 2} - {group_of(text)}


def test_with_a_dear_teacher_a_matched_control_gets_its_dollars(tmp_path):
    seed = parcels.harness(50).replace("salt 0'", "salt 0' + ' Take care.' * 600")
    teacher = {"name": "wise", "prices": {"input": 5, "output": 5}}
    model = {"prices": {"input": 1, "output": 1}, "teacher": teacher}
    with ScriptedServer(parcels.model()) as server:
        path = parcels.experiment(tmp_path, server.url, seed, 8, **SMALL, model=model)
        result = tthe("study", path, "--seeds", 1, "--controls", "vote-tokens")
    control, evolved = arms(result)["vote-tokens"], arms(result)["evolved"]
    assert control["dollars"] == pytest.approx(evolved["dollars"], rel=0.1)
    assert control["dollars"] == pytest.approx(control["tokens"] / 1e6, rel=0.1)
    assert control["tokens"] > 1.5 * evolved["tokens"]
    assert result["notes"] == []
