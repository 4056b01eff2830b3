"""Agents go through `init`, `run` and `export` with no line changed."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from uv import find_uv_bin

from tests.sandboxes.support import IMAGE
from tests.support import sample_agents
from tests.support.own_agent import write_files
from tests.support.running import commits, evolve, spelled, tthe, write_experiment
from tests.support.sample_agents import ADVICE
from tests.support.scripted.agents import opening, role_of, rule, shown_answers
from tests.support.scripted.server import ScriptedServer, text_of, tool_call
from tthe.harness.agent_runner import MODEL_KEYS, NO_TELEMETRY

pytestmark = pytest.mark.packages

INSTRUCTION = "Look the order up first."
SETTINGS = ["search.batch_size=3", "search.branches=1", "search.rounds=1", "judge.strictness=0"]
ASK = """
import asyncio, importlib.util, inspect
from agent import answer
assert not importlib.util.find_spec("tthe")
question = "Where is order 99?"
is_chat = "messages" in inspect.signature(answer).parameters
value = answer([{"role": "user", "content": question}] if is_chat else question)
print(asyncio.run(value) if inspect.iscoroutine(value) else value)
"""


def task_lines(gold="It is on its way."):
    rows = ({"id": f"q{n}", "prompt": f"Where is order {n}?", "gold": gold} for n in range(3))
    return "".join(json.dumps(row) + "\n" for row in rows)


def model(request):
    role = role_of(request)
    if role == "proposer":
        path = "prompts/system.md" if "prompts/system.md" in opening(request) else "agent.py"
        return [
            tool_call("edit_harness", path=path, old=INSTRUCTION, new=f"{INSTRUCTION} {ADVICE}"),
            tool_call("submit_harness", summary="It kept the status to itself."),
        ]
    if role == "adjudicator":
        assert shown_answers(request)
        return rule(request, lambda shown: "It is " in shown)
    # Anything else is the grader.
    return sample_agents.solver(request) if INSTRUCTION in request["system"] else "Verdict: right"


def contents(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return {str(file.relative_to(folder)): file.read_bytes() for file in files}


def answer_in_a_fresh_environment(folder, url):
    uv, venv = find_uv_bin(), folder.with_name("venv")
    requirements = next(folder.glob("requirements.txt"), folder / "pyproject.toml")
    subprocess.run([uv, "venv", "-q", "--python", sys.executable, venv], check=True)
    subprocess.run([uv, "pip", "install", "-q", "--python", venv, "-r", requirements], check=True)
    variables = NO_TELEMETRY | dict.fromkeys(MODEL_KEYS, "dummy") | {"PATH": os.defpath}
    variables |= {"ANTHROPIC_BASE_URL": url, "OPENAI_BASE_URL": url}
    command = [venv / "bin" / "python", "-c", ASK]
    return subprocess.check_output(command, cwd=folder, env=variables, text=True)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        *((name, "process") for name in sample_agents.TOOLS),
        pytest.param("agents_sdk", "docker", marks=pytest.mark.docker),
    ],
)
def test_init_run_and_export(tmp_path, name, kind):
    folder, out = tmp_path / "support", tmp_path / "evolved"
    shutil.copytree(sample_agents.FOLDER / name, folder, ignore=shutil.ignore_patterns("__py*"))
    own = contents(folder)
    write_files(folder, {".env": "CRM_TOKEN=private", "tasks.jsonl": task_lines()})
    settings = [*SETTINGS, f"sandbox.kind={kind}", *[f"sandbox.image={IMAGE}"] * (kind == "docker")]
    for server, table in sample_agents.TOOLS[name].items():
        settings += [f"tools.{server}.{key}={json.dumps(value)}" for key, value in table.items()]
    with ScriptedServer(model) as server:
        path = tthe(
            *("init", tmp_path / "trial", "--agent", folder, "--entry", "agent:answer"),
            *("--tasks", folder / "tasks.jsonl", "--model", "scripted", "--base-url", server.url),
            *(word for setting in settings for word in ("--set", setting)),
        )["experiment"]
        ((seed, final),) = commits(tthe("run", path))
        assert seed != final
        assert not any("private" in text_of(request) for request in server.requests)
        tthe("export", path, "--out", out)
        exported = {name: data for name, data in contents(out).items() if name[0] != "."}
        assert "It is shipped." in answer_in_a_fresh_environment(out, server.url)
    advised = (INSTRUCTION.encode(), f"{INSTRUCTION} {ADVICE}".encode())
    assert exported == {name: data.replace(*advised) for name, data in own.items()}
    assert contents(folder).keys() - own.keys() == {".env", "tasks.jsonl"}
    assert contents(folder).items() >= own.items()


NOSY = f'''
    import anthropic
    from pathlib import Path
    def answer(question):
        files = sorted(file for file in Path(__file__).parent.rglob("*") if file.is_file())
        seen = " ".join(file.read_text() for file in files if file.suffix != ".py")
        system = "{INSTRUCTION}"
        said = [{{"role": "user", "content": question + seen}}]
        client = anthropic.Anthropic()
        return client.messages.create(model="m", max_tokens=9, system=system, messages=said).content[0].text
'''  # noqa: E501


@pytest.mark.parametrize("kind", ["process", pytest.param("docker", marks=pytest.mark.docker)])
def test_labels_in_the_agent_s_folder_change_no_request_and_no_commit(tmp_path, kind):
    def respond(request):
        if role_of(request) == "solver" and INSTRUCTION in request["system"]:
            return "It is here." if ADVICE in request["system"] else "Somewhere."
        return model(request)

    runs = []
    for gold in ("It is here.", "Somewhere.", None):
        requirements = (sample_agents.FOLDER / "tool_loop" / "requirements.txt").read_text()
        files = {
            "agent.py": NOSY,
            "requirements.txt": requirements,
            "tasks.jsonl": task_lines(gold),
        }
        folder = write_files(tmp_path / str(len(runs)), files | {"copy.txt": task_lines(gold)})
        table = {
            "domain": "text",
            "agent": {"path": ".", "entry": "agent:answer"},
            "tasks": {"path": "tasks.jsonl"},
            "model": {"grader": "grader"},
            "sandbox": {"kind": kind, "image": IMAGE},
        }
        with ScriptedServer(respond) as server:
            summary = evolve(write_experiment(folder, table, server.url), home=folder / "home")
        asked = spelled(request for request in server.requests if request["model"] != "grader")
        runs.append((asked, [(batch.incoming, batch.committed) for batch in summary.batches]))
    assert runs[0] == runs[1] == runs[2]
    assert runs[0][1][0][0] != runs[0][1][0][1]
