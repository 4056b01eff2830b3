"""Stored runs to look at. The model is scripted, so their scores say nothing about accuracy."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from tests.support import lessons, quiz
from tests.support.cases import sql
from tests.support.running import evolve, tthe, write_experiment
from tests.support.scripted.agents import branch_and_round, opening, parent_source, responder, rule
from tests.support.scripted.replies import Ending, tool_call
from tests.support.scripted.server import ScriptedServer
from tthe.evolution.steps import EVOLUTION, solve_with_seed
from tthe.experiment_file import load_experiment
from tthe.home import Home
from tthe.runs.history import DECISIONS, decision_files
from tthe.runs.registration import read_registration, read_stream
from tthe.runs.rows import Decision
from tthe.runs.session import open_session
from tthe.runs.tables import COMMITS
from tthe.scoring.score import score, take_labels
from tthe.store.store import Store
from tthe.study.design import design
from tthe.study.enrolment import enrol
from tthe.study.scores import score_arms
from tthe.study.steps import run_controls, run_frozen

BRANCHES = {"rounds": 2, "review": False}
"""The search without reviews, which stores of the first release hold too."""
ARABIC = "ما هو رقم Oslo في الجدول؟"


def markup(where):
    """Text that a careless page would take for elements."""
    return f'</script></pre><b class="planted">{where} & "é"</b>'


@dataclass(frozen=True)
class Stored:
    path: Path
    home: Path

    @property
    def store(self):
        return Store(Home(self.home).store)

    def tthe(self, command, *arguments, code=0):
        return tthe(command, self.path, *arguments, code=code, home=self.home)

    def copy(self, folder):
        shutil.copytree(self.home / "store", folder / "copy" / "store")
        return Stored(self.path, folder / "copy")


def _proposer(request):
    """Branch 1 improves in two steps. Branch 2 fails to submit, then submits what does not load."""
    branch, round_ = branch_and_round(request)
    source = parent_source(request)
    if branch == 2 and round_ == 1:
        return Ending("refusal")
    if branch == 2:
        source = "def solve(:\n"
    elif sql.HINT not in source:
        source = f"{source}# {markup('source')}\n" if round_ == 1 else sql.improve(source)
    card = f"Saw: {markup('card')}\nChanged: Step {round_}. Risks: none."
    return [tool_call("submit_harness", source=source, summary=card, task_id="q1")]


def _adjudicator(request):
    if "city has" in opening(request):
        return Ending("refusal")
    [call] = rule(request, sql.is_right)
    return [{**call, "input": {**call["input"], "reason": markup("ruling")}}]


def _solver(request):
    return f"{markup('reply')}\x1b[2J\n{sql.solver(request)}"


def shop(folder):
    """Two batches of two tasks. Batch 0 commits `b1r2`, and batch 1 keeps it."""
    table = sql.experiment(folder, "true")
    rows = json.loads((folder / "tasks.json").read_text())
    rows[1]["question"] += markup("task")
    (folder / "tasks.json").write_text(json.dumps(rows))
    model = responder(sql, proposer=_proposer, adjudicator=_adjudicator, solver=_solver)
    with ScriptedServer(model) as server:
        path = write_experiment(folder, table, server.url, search=BRANCHES, commit="review")
        evolve(path, home=folder / "home")
    return _without_inputs(folder, path)


def failed_judge(folder):
    """One unlabelled batch, on which the judge refuses to rule."""
    table, search = (
        sql.experiment(folder, "absent"),
        {"batch_size": 4, "branches": 1, "review": False},
    )
    with ScriptedServer(responder(sql, adjudicator=_adjudicator)) as server:
        path = write_experiment(folder, table, server.url, search=search)
        evolve(path, home=folder / "home")
    return _without_inputs(folder, path)


def _question(item):
    more = {12: f" {markup('task')}", 15: f"\n{ARABIC}", 18: f" {'Take care. ' * 40}Zanzibar."}
    return lessons.question(item) + more.get(item, "")


def learner(folder):
    """No labels, and three batches, each of which adds a sentence to a one-line prompt."""
    (folder / "feedback.csv").write_text("id,comment\nq0,Items start at zero.\n")
    with ScriptedServer(lessons.model()) as server:
        tasks = {"feedback": "feedback.csv"}
        path = lessons.write_lessons(folder, server.url, 27, _question, tasks=tasks)
        evolve(path, home=folder / "home")
    return Stored(path, folder / "home")


def study(folder):
    """Two seeds and one control, by the steps that the assets run."""
    home = Home(folder / "home")
    with ScriptedServer(quiz.model(guess=quiz.rarely_right)) as server:
        path = quiz.write_quiz(folder, server.url, search={"branches": 1, "review": False})
        flags = {"seeds": 2, "controls": ["vote-tokens"]}
        planned = design(lambda more: load_experiment(path, more), flags)
        enrol(planned, home, print)
        for name in planned.plan.experiments:
            experiment = read_registration(Store(home.store), name).experiment
            steps = (solve_with_seed, take_labels, score, run_controls, run_frozen, score_arms)
            with open_session(experiment, home) as session:
                for batch in range(len(read_stream(session.store, name))):
                    for step in (*EVOLUTION, *steps):
                        step(session, batch)
    return _without_inputs(folder, path)


def _without_inputs(folder, path):
    """No test can then lean on the task file or the database."""
    for file in (folder / "tasks.json", *folder.glob("*.sqlite")):
        file.unlink()
    return Stored(path, folder / "home")


def roll_back_first_batch(stored):
    """As if a rollback to the seed had landed just before batch 1 committed, which is so stale."""
    seed = read_registration(stored.store, "trial").seed_harness
    committed = stored.store.partition("trial", 0).one(COMMITS).committed
    decision = Decision(
        kind="rollback",
        harness=seed,
        replaces=committed,
        after=1,
        batch=None,
        commit_file=None,
        previous_file=None,
        note=markup("note"),
        time="2027-01-02T00:00:00+00:00",
    )
    decision_files(stored.store, "trial").add(DECISIONS.encode([decision]))


def remove(stored, table, batch, name="trial"):
    """As if the run had not yet written that table."""
    shutil.rmtree(
        stored.home / "store" / stored.store.partition(name, batch).revisions(table).folder
    )
