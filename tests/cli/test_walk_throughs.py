"""The commands of the README and the walk-throughs, as written. The model is scripted."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tests.serving.support import RIGHT, in_a_fresh_environment
from tests.support.cases import sql, text
from tests.support.running import tthe
from tests.support.scripted.agents import responder, role_of
from tests.support.scripted.server import ScriptedServer, text_of, tool_call
from tthe import load
from tthe.cli import app

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"```(\w+)\n(.*?)```", re.DOTALL)
INSTALLS_OR_SERVES = re.compile(r"(make|pip|uv|\.|cd|git clone|tthe ui|tthe watch) |tthe ui$")
PROMPT = "Name the desk: billing, shipping or refund.\n"


def thrice(prompts):
    """Four tasks are too few for a lead to count."""
    return [f"{opening} {prompt}" for opening in ("Hello.", "Hi.", "Please:") for prompt in prompts]


def scripted(request):
    """The SQL case, or else the text case with an agent whose prompt is a file."""
    if not any(message in text_of(request) for message in text.LABELS):
        return responder(sql)(request)
    if role_of(request) == "solver":
        return text.solver(request).rpartition(" ")[2].strip(".").lower()
    if role_of(request) == "proposer":
        files = {"prompt.md": f"{PROMPT}{text.HINT}\n"}
        return [tool_call("submit_harness", files=files, summary="Says where parcels go.")]
    return responder(text)(request)


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A new user's folder, with the files that the pages take for granted."""
    with ScriptedServer(scripted) as server:
        monkeypatch.chdir(tmp_path)
        monkeypatch.delenv("TTHE_HOME")
        monkeypatch.delenv("ANTHROPIC_API_KEY")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        sql.experiment(tmp_path, "absent")
        rows = "".join(f"{question};someone\r\n" for question in thrice(sql.QUERIES))
        Path("questions.csv").write_text(f"Question;Asked by\r\n{rows}", encoding="utf-8-sig")
        Path("messages.csv").write_text(
            "prompt\n" + "".join(f'"{m}"\n' for m in thrice(text.LABELS))
        )
        Path("support").mkdir()
        Path("support/prompt.md").write_text(PROMPT)
        Path("support/requirements.txt").write_text("anthropic\n")
        agent = dict(BLOCK.findall((ROOT / "docs/your-agent.md").read_text()))["python"]
        Path("support/agent.py").write_text(agent)
        yield server


def follow(page, monkeypatch):
    """Each command with what it printed. tthe runs in this process, which saves its imports."""
    blocks = BLOCK.findall((ROOT / page).read_text())
    Path("ask.py").write_text("".join(code for _, code in blocks if "tthe.load" in code))
    script = "".join(code for kind, code in blocks if kind == "sh").replace("\\\n", " ")
    script, printed = script.replace("make demo", "tthe demo"), {}
    for line in filter(str.strip, script.splitlines()):
        program, *words = shlex.split(line, comments=True) or ["true"]
        if INSTALLS_OR_SERVES.match(shlex.join([program, *words])):
            continue
        if program == "export":
            monkeypatch.setenv(*words[0].split("="))
        elif program == "tthe":
            result = CliRunner().invoke(app, words, catch_exceptions=False)
            assert result.exit_code == 0, f"{line}\n{result.output}"
            printed[line] = result.stdout
        else:
            printed[line] = subprocess.check_output(["sh", "-c", line], text=True)
    return printed


@pytest.mark.packages
def test_the_readme(server, monkeypatch):
    printed = follow("README.md", monkeypatch)
    assert any(line.startswith("tthe run") for line in printed)
    assert "proposer" in map(role_of, server.requests)


@pytest.mark.packages
def test_your_agent(server, monkeypatch):
    follow("docs/your-agent.md", monkeypatch)

    assert text.HINT in Path("support/prompt.md").read_text()
    for name in ("prompt.md", "agent.py", "requirements.txt"):
        assert Path("evolved", name).read_bytes() == Path("support", name).read_bytes()
    program = f"import agent; print(agent.answer({list(text.LABELS)[1]!r}))"
    assert in_a_fresh_environment("evolved", "-c", program) == "shipping"
    with load("trial") as agent:
        assert agent.solve(list(text.LABELS)[1]).answer == "shipping"
    solved = tthe("solve", "trial", "--harness", "evolved")
    assert solved["harness"] == tthe("history", "trial")["in_service"]
    assert [task["answer"] for task in solved["tasks"]] == [x for x, _ in text.LABELS.values()] * 3


def test_your_database(server, monkeypatch):
    printed = follow("docs/your-database.md", monkeypatch)

    answers = [output for line, output in printed.items() if line.startswith("python")]
    assert answers == [f"{RIGHT}\n"] * 2
    assert not any("someone" in str(request) for request in server.requests)


def test_rerun_the_paper(server, monkeypatch):
    database = Path("examples/bird/dev_databases/shop/shop.sqlite")
    database.parent.mkdir(parents=True)
    shutil.copy("shop.sqlite", database)
    rows = [
        {"question_id": n, "db_id": "shop", "question": question, "evidence": "", "SQL": right}
        for n, (question, (right, _)) in enumerate(sql.QUERIES.items())
    ]
    Path("examples/bird/mini_dev_sqlite.json").write_text(json.dumps(rows))
    Path("examples/bird-ids.json").write_text("[0, 1, 2, 3]")
    example = (ROOT / "examples/bird.toml").read_text()
    example = re.sub(r"https://[^\"\s]+", server.url, example)
    Path("examples/bird.toml").write_text(re.sub(r"(branches|rounds) = \d", r"\1 = 1", example))

    follow("docs/rerun-the-paper.md", monkeypatch)

    scores = tthe("show", "examples/bird.toml", "--run", "bird")["scores"]
    assert (scores["seed"], scores["transductive"]) == (0.25, 1)
    assert Path("bird.html").exists()
