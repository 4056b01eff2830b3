"""What all commands share: help, the ways to name an experiment, and errors."""

import subprocess
import sys

import pytest
from typer.testing import CliRunner

from tests.support import reference
from tests.support.running import evolve, tthe
from tthe import __version__
from tthe.cli import COMMANDS, app

NAMES = [command.__name__ for command in COMMANDS]


def test_the_help_gives_each_summary_whole():
    shown = " ".join(CliRunner().invoke(app, ["--help"]).stdout.split())
    for command in COMMANDS:
        assert f"{command.__name__} {command.__doc__.splitlines()[0]}" in shown


def test_the_reference_is_current_and_short():
    pages = reference.pages()
    stale = [path.name for path, text in pages.items() if path.read_text() != text]
    assert not stale, "Run python -m tests.support.reference"
    assert sum(len(text.split()) for text in pages.values()) <= 2300


def test_the_version_is_shown():
    assert CliRunner().invoke(app, ["--version"]).stdout == f"tthe {__version__}\n"


@pytest.mark.parametrize("name", NAMES)
def test_a_command_line_that_cannot_be_parsed_gives_one_document(name):
    assert "--bogus" in tthe(name, "--bogus", code=2)["error"]


@pytest.mark.parametrize("name", ["doctor", "ui"])
def test_a_setting_without_an_experiment_is_refused(name):
    assert "name one" in tthe(name, "--set", "sandbox.kind=docker", code=2)["error"]


def test_a_run_with_no_file_is_reached_by_its_name(shop, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path, _ = shop()
    evolve(path)
    path.unlink()

    assert tthe("audit", "trial")["batches"] == 2
    seed, evolved = (release["harness"] for release in tthe("history", "trial")["releases"])
    assert tthe("export", "trial", "--out", "evolved.py")["harness"] == evolved
    assert "Nothing waits" in tthe("approve", "trial", code=2)["error"]
    assert tthe("rollback", "trial")["harness"] == seed
    assert "Cannot read tria:" in tthe("audit", "tria", code=2)["error"]


@pytest.mark.parametrize("own", ["experiment.toml", "harness.py"])
def test_predictions_replace_no_file_of_an_experiment_named_by_its_folder(tmp_path, own):
    folder = tmp_path / "issues"
    tthe("init", folder, "--domain", "repository")
    assert "own files" in tthe("predictions", folder, "--out", folder / own, code=2)["error"]


def test_ctrl_c_inside_an_exec_still_exits_3(tmp_path):
    (tmp_path / "pressed.py").write_text(
        "import signal\n"
        "from tthe.cli import app, reporting\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "def press():\n"
        "    exec('signal.raise_signal(signal.SIGINT); [*range(9)]')\n"
        "app.command()(reporting(press))\n"
        "app(['press'])\n"
    )
    ended = subprocess.run([sys.executable, "-m", "pressed"], cwd=tmp_path, capture_output=True)
    assert ended.returncode == 3, ended.stderr
