"""The code of docs/domains/custom-domain.md, and the conformance suite that the page offers."""

import re
import sys
import tomllib
from pathlib import Path

import pytest

from tests.support.running import tthe
from tests.support.scripted.agents import shown_answers
from tests.support.scripted.server import ScriptedServer, text_of, tool_call
from tthe.domains import domain_class
from tthe.domains.conformance import check
from tthe.domains.loading import load_tasks
from tthe.experiment_file import load_experiment
from tthe.harness.files import Harness
from tthe.harness.solve import solve
from tthe.runs.session import open_session

PAGE = (Path(__file__).parents[2] / "docs/domains/custom-domain.md").read_text()
FILES = dict(re.findall(r"^`([\w.]+)`:\n\n```\w+\n(.*?)^```", PAGE, re.M | re.S))


def block_with(text):
    blocks = re.findall(r"^```\w+\n(.*?)^```", PAGE, re.M | re.S)
    return next(block for block in blocks if text in block)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path
    for module in ("stockroom", "variant"):
        sys.modules.pop(module, None)


def respond(request):
    """The solver takes a dozen for ten until its system prompt asks for digits."""
    tools = {tool["name"]: tool for tool in request["tools"]}
    text = text_of(request)
    if "submit_harness" in tools:
        seed = re.search(r'SEED = """(.*?)"""', FILES["stockroom.py"], re.S)[1].replace(
            "\\\\", "\\"
        )
        source = seed.replace("count only.", "count only, in digits.")
        return [tool_call("submit_harness", source=source, summary="Ask for digits.")]
    if "submit_ruling" in tools:
        beliefs = [float(shown.split()[0] != "30") for shown in shown_answers(request)]
        twelve = {"answer": "28"} if "dozen" in text else {}
        return [tool_call("submit_ruling", beliefs=beliefs, reason="I counted.", **twelve)]
    if "dozen" in text:
        return "bolt 12" if "in digits" in text else "bolt 10"
    return "hinge 2" if "two" in text else "hinge 9"


def install_entry_point(folder):
    """What installing a package with the page's entry point leaves in site-packages."""
    site = folder / "site"
    (site / "stockroom-1.dist-info").mkdir(parents=True)
    (folder / "stockroom.py").rename(site / "stockroom.py")
    points = tomllib.loads(block_with("entry-points"))["project"]["entry-points"]
    ((group, entries),) = points.items()
    lines = [f"[{group}]", *(f"{name} = {target}" for name, target in entries.items())]
    (site / "stockroom-1.dist-info" / "entry_points.txt").write_text("\n".join(lines))
    (site / "stockroom-1.dist-info" / "METADATA").write_text("Name: stockroom\nVersion: 1\n")
    return site


def test_the_whole_example_is_under_fifty_lines():
    assert sorted(FILES) == ["experiment.toml", "stockroom.py", "tasks.csv"]
    assert sum(len(text.splitlines()) for text in FILES.values()) < 50


def test_an_entry_point_names_a_domain(folder, monkeypatch):
    monkeypatch.syspath_prepend(install_entry_point(folder))
    assert domain_class("stockroom", folder).__name__ == "Stockroom"


def test_the_pages_domain_evolves(folder):
    """One failing task alone is not worth a proposal."""
    (folder / "tasks.csv").write_text(
        FILES["tasks.csv"] + "Fetch a dozen bolts. What is left?,28\n"
    )
    small = [
        "--set",
        "search.branches=1",
        "--set",
        "search.rounds=1",
        "--set",
        "judge.strictness=0",
    ]
    with ScriptedServer(respond) as server:
        endpoint = ["--set", f"model.base_url={server.url}"]
        scores = tthe("run", folder / "experiment.toml", *small, *endpoint)["scores"]
    assert (scores["seed"], scores["transductive"]) == (0.5, 1)


def test_the_pages_set_up_hook_gives_each_solve_its_own_state(folder):
    (folder / "variant.py").write_text(block_with("class Ledger"))
    source = "def solve(task, ctx):\n    ctx.note('noted')\n    return 'done'\n"
    experiment = load_experiment(folder / "experiment.toml", ["domain=variant:Ledger"])
    with open_session(experiment) as session:
        tasks = load_tasks(session.domain)
        answers = {solve(session.domain, None, Harness.of(source), task).answer for task in tasks}
    assert answers == {"done\nnoted"}


def test_the_pages_domain_and_the_office_example_conform(folder, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    office = tthe("init", folder / "office", "--domain", "tools")["experiment"]
    for path in (folder / "experiment.toml", office):
        findings = check(path)
        assert [finding for finding in findings if not finding.passed] == []


HEAD = """
import itertools, threading
from contextlib import contextmanager
from dataclasses import replace
from stockroom import Stockroom
from tthe.domains import Outcome
from tthe.models.types import Call, Request
from tthe.scoring.grader import Grader

counter = itertools.count()
shared = []
only_one = threading.Lock()

def made(result, name="take", doc="Take."):
    def tool(part: str, count: int):
        return result()
    tool.__name__, tool.__doc__ = name, doc
    return tool

class Strict(Grader):
    def grade(self, task, answer, label): return 0.5

class Wordy(Grader):
    def reference(self, task, label): return task.prompt
    def fault(self, task, label): return None

class Asking(Grader):
    def grade(self, task, answer, label): self.model.ask(Call("grader", Request.of(answer)))

class Variant(Stockroom):
"""


def findings_of(folder, body):
    (folder / "variant.py").write_text(f"{HEAD}    {body}\n")
    return check(folder / "experiment.toml", ["domain=variant:Variant"])


TOOLS = "def tools(self, task): return super().tools(task)[:1] + "
FLAWS = [
    (
        "no_gold_in_tasks",
        "def task(self, r): return replace(super().task(r), fields=dict(r.values))",
    ),
    ("no_gold_in_tasks", "grader = Wordy"),
    ("tasks_are_stable", "def fingerprint(self, task): return next(counter)"),
    ("tools_are_described", TOOLS + "[made(int, doc=None)]"),
    ("tools_are_described", TOOLS + "[made(int), made(int, 'llm')]"),
    ("tools_are_described", TOOLS + "[made(int), made(int)]"),
    ("results_are_json", TOOLS + "[made(lambda: Ellipsis)]"),
    ("state_is_fresh", TOOLS + "[made(lambda: next(counter))]"),
    (
        "state_is_fresh",
        TOOLS + "(shared.clear() or [made(lambda: shared.append(1) or len(shared))])",
    ),
    ("state_is_fresh", "stateful = False"),
    ("outcomes_are_stable", "def outcome(self, t, a): return Outcome(key=str(next(counter)))"),
    ("outcomes_are_stable", "def outcome(self, t, a): return Outcome(key=str(int(a)))"),
    ("probes_are_uniform", "def probes(self, task, answers): return [made(int, f'p{task.id}')]"),
    ("seed_harness_loads", "seed_harness = 'import no_such_module'"),
    ("seed_harness_loads", "seed_harness = 'def solve(task): pass'"),
    ("references_pass", "grader = Strict"),
]


@pytest.mark.parametrize(("name", "body"), FLAWS)
def test_each_flaw_fails_its_own_check(folder, name, body):
    failed = [finding for finding in findings_of(folder, body) if finding.passed is False]
    assert [finding.name for finding in failed] == [name]
    assert failed[0].detail


def test_a_domain_may_let_one_solve_in_at_a_time(folder, monkeypatch):
    monkeypatch.setattr("tthe.domains.conformance.MEETING_SECONDS", 0.05)
    body = """@contextmanager
    def toolbox(self, task):
        with only_one, super().toolbox(task) as toolbox: yield toolbox"""
    assert all(finding.passed for finding in findings_of(folder, body))


@pytest.mark.parametrize(
    ("names", "body"),
    [
        (["results_are_json", "state_is_fresh"], "def sample_calls(self, task): return ()"),
        (["references_pass"], "grader = Asking"),
    ],
)
def test_what_cannot_be_checked_does_not_pass(folder, names, body):
    findings = findings_of(folder, body)
    assert {f.name: f.passed for f in findings if not f.passed} == dict.fromkeys(names)
