"""From a user's own files to an agent in a script."""

import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.serving.support import RIGHT
from tests.support.cases import sql
from tests.support.running import evolve, tthe

ROOT = Path(__file__).parents[2]


def blocks(page):
    section = (ROOT / page).read_text().partition("## Use it on your own data\n")[2]
    return dict(re.findall(r"```(\w+)\n(.*?)```", section.partition("\n## ")[0], re.DOTALL))


@pytest.fixture
def own_files(tmp_path, monkeypatch):
    sql.experiment(tmp_path, "absent")
    rows = "".join(f"{question};someone\r\n" for question in sql.QUERIES)
    (tmp_path / "questions.csv").write_text(f"Question;Asked by\r\n{rows}", encoding="utf-8-sig")
    monkeypatch.chdir(tmp_path)


def test_the_readme_leads_to_an_evolved_harness_in_five_commands(own_files, server, tmp_path):
    shown = blocks("README.md")
    assert len(shown["sh"].splitlines()) <= 5
    (tmp_path / "ask.py").write_text(shown["python"])
    variables = {k: v for k, v in os.environ.items() if k not in ("TTHE_HOME", "ANTHROPIC_API_KEY")}
    variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{variables['PATH']}"
    variables["ANTHROPIC_BASE_URL"] = server.url

    done = subprocess.run(["sh", "-ec", shown["sh"]], env=variables, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert "`Question` as prompt" in done.stdout
    assert done.stdout.splitlines()[-1] == RIGHT
    assert not any("someone" in str(request) for request in server.requests)


def test_init_needs_no_hand_edit_for_another_endpoint(own_files, server, tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "shop-dummy")
    own = ["--tasks", "questions.csv", "--database", "shop.sqlite", "--api-key-env", "SHOP_KEY"]
    model = ["--provider", "openai", "--model", 'a "quoted" name', "--base-url", server.url]
    path = Path(tthe("init", "my shop", *own, *model, "--set", "search.rounds=0")["experiment"])

    assert tomllib.loads(path.read_text())["search"] == {"rounds": 0}
    assert evolve(path).experiment == "my-shop"
    assert {request["model"] for request in server.requests} == {'a "quoted" name'}
    assert server.keys == {"Bearer shop-dummy"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--tasks none.csv --database shop.sqlite", "none.csv does not exist"),
        ("--tasks questions.csv", "`tasks.databases` is required"),
        ("--tasks questions.csv --database questions.csv", "no SQLite or DuckDB database"),
        ("--database postgresql://me:secret@127.0.0.1/shop", "take the password out"),
        ("--provider openai", "needs --model"),
        ("--api-key-env sk-not-a-name", "not the key itself"),
        ("--set search.round=1", "search.rounds"),
    ],
)
def test_init_names_what_is_wrong_and_writes_nothing(own_files, arguments, cause):
    assert cause in tthe("init", "new", *arguments.split(), code=2)["error"]
    assert not Path("new").exists()


def test_init_overwrites_nothing(own_files):
    tthe("init", ".", "--tasks", "questions.csv", "--database", "shop.sqlite")
    Path("harness.py").write_text("# mine")

    assert "already exists" in tthe("init", ".", "--database", "shop.sqlite", code=2)["error"]
    assert Path("harness.py").read_text() == "# mine"
