import subprocess
import sys
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.running import tthe
from tthe.cli import COMMANDS
from tthe.errors import BadInput
from tthe.experiment_file import load_experiment

LEAST = 'domain = "sql"\n[tasks]\npath = "rows.csv"\n[model]\nname = "m"\n'


@pytest.fixture(scope="module")
def least(tmp_path_factory):
    path = tmp_path_factory.mktemp("least") / "shop.toml"
    path.write_text(LEAST)
    return path


def test_defaults_and_paths_relative_to_the_file(least):
    experiment = load_experiment(least)
    search = experiment.search
    assert (experiment.name, experiment.tasks.path) == ("shop", least.with_name("rows.csv"))
    assert (search.batch_size, search.branches, search.rounds) == (10, 2, 3)
    assert (experiment.judge.kind, experiment.judge.recheck) == ("adjudicate", 30)


def test_a_file_saved_on_windows_reads_the_same(least):
    other = least.with_name("windows.toml")
    other.write_bytes(LEAST.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_experiment(other, {"name": "shop"}) == load_experiment(least, {})


def test_overrides_are_typed_by_their_key_and_win_over_the_preset(least):
    given_ = ["preset=paper", "judge.recheck=4", "model.name=007", "search.probes=false"]
    experiment = load_experiment(least, [*given_, "search.stances=audit, repair"])
    assert (experiment.judge.kind, experiment.judge.recheck) == ("agentic", 4)
    assert (experiment.model.name, experiment.search.probes) == ("007", False)
    assert experiment.search.stances == ["audit", "repair"]


def test_a_roles_table_and_its_bare_name_combine_in_any_order(least):
    changes = ["model.teacher=big", "model.teacher.concurrency=2", "model.teacher.extra_body.n=1"]
    for order in permutations(changes):
        teacher = load_experiment(str(least), order).model.teacher
        assert (teacher.name, teacher.concurrency, teacher.extra_body) == ("big", 2, {"n": 1})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LEAST + "[search]\nbranchs = 2", "did you mean `search.branches`"),
        (LEAST + "[model.teacher]\nbaseurl = 'x'", "did you mean `model.teacher.base_url`"),
        (LEAST + "rounds = 2", "did you mean `search.rounds`"),
        (LEAST + "[search]\nbatch_size = 0", "`search.batch_size`"),
        (LEAST + "[limits]\nsolve_seconds = nan", "`limits.solve_seconds`"),
        (LEAST.replace('"sql"', '"sequel"'), "Unknown domain `sequel`"),
        (LEAST.partition("[model]")[0], "`model.name` is required"),
        ('name = "../up"\n' + LEAST, "`name`"),
        (LEAST + "[[", "not valid TOML"),
        (LEAST, "rows.csv"),
    ],
)
def test_a_wrong_file_exits_2_and_names_the_cause(tmp_path, text, message):
    path = tmp_path / "wrong.toml"
    path.write_text(text)
    loopback = "model.base_url=http://127.0.0.1:9"
    overrides = ["--set", loopback, "--set", "tasks.databases=."] if text == LEAST else []
    assert message in tthe("run", path, "--dry-run", *overrides, code=2)["error"]


KEYS = ["seed", "name", "search", "search.rounds", "search.stances", "model.extra_body.x", "a.b"]


@given(st.sampled_from(KEYS), st.text('[]{}=.,"a1 \n-'))
def test_any_override_is_taken_or_refused_by_name(least, key, value):
    try:
        assert load_experiment(least, [f"{key}={value}"]).domain == "sql"
    except BadInput as error:
        assert key.partition(".")[0] in str(error)


def test_help_imports_nothing_heavy():
    code = "import sys, tthe.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"dagster", "pydantic", "pandas", "anthropic", "pyarrow"} & set(loaded)


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command.__name__)
def test_every_command_takes_json_and_with_an_experiment_overrides(command):
    options = command.__annotations__
    assert "as_json" in options
    assert "overrides" in options or "experiment" not in options
