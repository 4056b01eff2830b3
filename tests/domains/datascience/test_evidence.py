"""Tools, signals and outcomes."""

import pytest

from tests.domains.datascience.support import body_of, published
from tthe.domains import FAILED
from tthe.domains.datascience.libraries import PINNED, environment
from tthe.experiment.harness import EnvironmentSettings
from tthe.harness.guest import Context

FRAME = "import numpy as np, pandas as pd\ndf = pd.DataFrame({'x': [1, 2], 'y': ['a', None]})"
PLOT = "import matplotlib.pyplot as plt\nplt.plot([1, 2])\n\n# call it Sales\n# SOLUTION START\n"


def test_selfcheck_has_three_results(load_bare):
    def status(row, code):
        return load_bare(row).call("selfcheck", code)["status"]

    assert load_bare(published()).call("selfcheck", "print('hi')\nresult = sum(a)") == {
        "status": "ran",
        "error": None,
        "values": {"result": "int\n3"},
        "output": "hi\n",
    }
    for code in ("result = a[5]", "total = sum(a)", "exit(0)", "result = HIDDEN"):
        assert status(published(), code) == "failed"
    assert status(published("a = load_data()"), "result = sum(a)") == "cannot_be_checked"
    assert status(body_of("def f(a):"), "    return sum(a)") == "cannot_be_checked"
    assert status(published("a = load_data()"), "result = sum(") == "failed"


@pytest.mark.parametrize(
    "setup", ["b = [1, 2]\ndef f(a=b):", "a = [1, 2]\ndef f(values):\n    a = values"]
)
def test_a_body_keeps_its_indentation_and_is_called(load, setup):
    loaded = load(body_of(setup))
    code = Context.extract_code("Here:\n```python\n    total = sum(a)\n    return total\n```")
    assert loaded.call("selfcheck", code)["values"] == {"result": "int\n3"}
    assert loaded.domain.present(f"{code}  # right") == code
    assert loaded.call("selfcheck", "    pass\n    a[5]")["error"].endswith("(line 2)")
    assert loaded.signals("    total = sum(a)")["contract"] is False
    assert loaded.signals("return sum(a)")["health"] is False


def test_nothing_is_carried_over_and_chance_repeats(load):
    script = """
import os, random, numpy as np, pandas as pd
print(os.listdir(), hasattr(pd, "seen"), pd.get_option("display.width"))
print(random.random(), np.random.rand(), np.random.default_rng().random(), {"a", "b"}, object())
open("left", "w"); pd.seen = 1; pd.set_option("display.width", 5)
"""
    loaded = load(published())
    first = loaded.call("run", script)
    assert first["output"].startswith("[] False 80\n")
    assert first == loaded.call("run", script) == {**first, "error": None}


@pytest.mark.parametrize(
    ("code", "passed"),
    [
        ("result = df.x.sum()", (True, True, True)),
        ("df = df.dropna()\nresult = df", (True, True, True)),
        ("rows = []\nfor x in df.x: rows.append(x)\ndf = result = rows", (True, True, True)),
        ("def g():\n    df = 1\nresult = [df for df in (1, 2)]", (True, True, True)),
        ("df = pd.DataFrame({'x': [1, 2]})\nresult = df.x.sum()", (True, True, False)),
        ("print(df.x.sum())", (True, False, True)),
        ("result = df.z", (False, True, True)),
        ("  result = 1", (False, False, None)),
    ],
)
def test_signals(load, code, passed):
    names = ("health", "contract", "supplied_variables")
    assert load(published(FRAME)).signals(code) == dict(zip(names, passed, strict=True))


def test_without_an_input_the_code_is_still_read(load):
    loaded = load(published("a = load_data()"))
    assert loaded.signals("a = [1]") == {
        "health": None,
        "contract": False,
        "supplied_variables": False,
    }
    assert loaded.key("result = a") == loaded.key("result=a # so") != loaded.key("result = a[:]")
    assert loaded.key("result = a") != FAILED


def test_outcomes_group_equal_results(load):
    loaded = load(published(FRAME))
    groups = [
        ["result = 0.1 + 0.2", "result = np.float64(0.3)"],
        ["result = df.x.values", "result = [1.0, 2]"],
        ["result = df.x", "result = df['x'] * 1.0"],
        ["result = df.x[::-1]"],
        ["result = df", "result = df.copy()"],
        ["result = df.rename(columns=str.upper)"],
        ["df = [1, 2]\nresult = df"],
        ["result = 10 ** 12"],
        ["result = 10 ** 12 + 1"],
        ["result = np.zeros(10**8)"],
        ["result = lambda: 1"],
        ["result = lambda: 2"],
    ]
    keys = [set(map(loaded.key, group)) for group in groups]
    assert [len(found) for found in keys] == [1] * len(groups)
    assert len(set().union(*keys) - {FAILED}) == len(groups)
    options = [loaded.option(code) for code in ("1 / 0", "result = df", "result = df[:1]")]
    assert "--- Answer 2\n+++ Answer 3" in loaded.domain.difference(loaded.task, options)
    frame, part = (option.outcome for option in options[1:])
    assert loaded.domain.rules_out("", frame, part)
    assert not loaded.domain.rules_out("", frame, loaded.option("result = len").outcome)
    probed = loaded.call("after_answer", 1, "print(len(result))", answers=["result = df[:1]"])
    assert probed["output"] == "1\n"


def test_a_plot_is_its_picture(load):
    loaded = load({**published(library="Matplotlib"), "prompt": PLOT})
    titled = loaded.option("plt.title('Sales')\nplt.show()\nplt.close()").outcome
    assert "title Sales" in titled.shown
    assert titled.key == loaded.key("plt.gca().set_title('Sales')") != loaded.key("plt.xlabel('S')")
    assert "Sales" not in loaded.domain.describe(loaded.task, "pass")


def test_heavy_libraries_are_only_for_the_tasks_that_use_them(load):
    def added(row):
        return set(environment(load(row).task, EnvironmentSettings()).packages) - set(PINNED)

    assert added(published(code_context="import torch")) == set()
    assert added(published(library="Pytorch")) == added(published("import os, torch.nn")) != set()
    assert all("tensorflow" in package for package in added(published(library="Tensorflow")))
