"""`tthe.evolve`, as a notebook calls it."""

import asyncio
import importlib
import linecache

import pandas as pd
import pytest

import tthe
from tests.support import running
from tests.support.cases import text
from tests.support.scripted.agents import responder
from tests.support.scripted.server import ScriptedServer
from tthe.errors import BadInput
from tthe.notebook.programs import program_of, requirements_of

FRAME = pd.DataFrame({"prompt": list(text.LABELS), "gold": [x for x, _ in text.LABELS.values()]})
SMALL = {"search.batch_size": 2, "search.branches": 1, "search.rounds": 1, "judge.strictness": 0}
PARCEL = list(text.LABELS)[1]


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with ScriptedServer(responder(text)) as scripted:
        yield scripted


def evolve(server, subject, **more):
    model, labels = {"name": "scripted", "base_url": server.url}, ["billing", "shipping", "refund"]
    return tthe.evolve(subject, FRAME, model=model, labels=labels, **{"settings": SMALL, **more})


def notebook(*cells):
    """The names after these cells have run. IPython keeps their source in the same two places."""
    names = {"__name__": "__main__", "_ih": ["", *cells]}
    for cell in cells:
        file = f"<cell {hash(cell)}>"
        linecache.cache[file] = (len(cell), None, cell.splitlines(True), file)
        exec(compile(cell, file, "exec"), names)
    return names


def test_it_runs_inside_an_event_loop_and_resumes(server, capsys):
    async def cell():
        return evolve(server, None)

    result = asyncio.run(cell())

    assert result.summary.scores["seed"] < result.summary.scores["transductive"]
    assert "<table" in result._repr_html_()
    assert not result["answers"].empty
    shown = capsys.readouterr().err
    assert "2/2" in shown and "Estimate: about" in shown
    with result.load() as agent:
        assert agent.solve(PARCEL).answer == "shipping"
    assert running.tthe("audit", result.path)["ok"]

    sent = len(server.requests)
    again = evolve(server, None, progress=False, settings={**SMALL, "budget.tokens": 10**6})
    assert (again.path, len(server.requests), capsys.readouterr().err) == (result.path, sent, "")


def test_a_function_takes_along_what_it_uses_and_nothing_else():
    names = notebook(
        "import json, re\nimport pydantic\nfrom collections import Counter\nGOLD = 'secret'",
        "WORDS = sorted({'b', 'a'})\nSYSTEM = '''Be\nbrief.'''\nprompt = GOLD",
        "class Reply(pydantic.BaseModel):\n    label: str",
        "class Agent:\n    tools = []\n    def tool(self, f):\n        self.tools.append(f)",
        "agent = Agent()\n@agent.tool\ndef count(text):\n    return Counter(text)['a']",
        "def tidy(x):\n    return 'stale'",
        "def tidy(x):\n    return re.sub(' +', ' ', x)",
        "def answer(prompt) -> Reply:\n"
        "    return Reply(label=f'{tidy(prompt)} {WORDS} {SYSTEM} {agent.tools[0](prompt)}')",
    )
    program = program_of(names["answer"])

    alone = notebook(program)
    assert alone["answer"]("a  a").label == names["answer"]("a  a").label
    assert not any(word in program for word in ("secret", "json", "stale"))
    assert requirements_of(program).startswith("pydantic==")


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("f = lambda prompt: prompt", "Define it with `def`"),
        ("import tests\ndef f(prompt):\n    return tests", "no installed package"),
        ("f = 3", "Give a function"),
    ],
)
def test_what_cannot_be_taken_along_is_named(server, cell, cause):
    with pytest.raises(BadInput, match=cause):
        evolve(server, notebook(cell)["f"])


def test_a_harness_may_be_a_function_of_any_name(server):
    names = notebook("DESK = 'billing'", "def route(task, ctx):\n    return DESK")
    result = evolve(server, names["route"], settings={"search.rounds": 0}, progress=False)
    assert result.summary.scores["seed"] == 0.25


@pytest.mark.packages
def test_an_agent_never_gets_the_frames_own_file(server, tmp_path, monkeypatch):
    (tmp_path / "requirements.txt").write_text("")
    (tmp_path / "faq.csv").write_text("question,answer\nWhen do you open?,At nine\n")
    FRAME.to_csv(tmp_path / "labelled [1].csv")
    FRAME.to_parquet(tmp_path / "labelled.parquet")
    (tmp_path / "lister.py").write_text(
        "import os\ndef answer(prompt):\n"
        "    names = os.listdir(os.path.dirname(__file__))\n"
        "    return 'billing' if 'faq.csv' in names and 'labelled' not in str(names) else ''\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    subject = importlib.import_module("lister").answer
    result = evolve(server, subject, settings={"search.rounds": 0}, progress=False)
    assert result.summary.scores["seed"] == 0.25
