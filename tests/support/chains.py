"""Commits and decisions with nothing behind them, for what reads only the chain."""

from tthe.experiment import Experiment
from tthe.runs.history import DECISIONS, add_commit, decision_files, due_harness
from tthe.runs.registration import Registration
from tthe.runs.rows import Commit, Decision
from tthe.store.store import Store
from tthe.store.tables import Revisions


def new_experiment(folder):
    store = Store(str(folder / "store"))
    tables = {"tasks": {"path": "tasks.json"}, "model": {"name": "none"}}
    experiment = Experiment(name="trial", domain="sql", **tables)
    settings = Registration(experiment=experiment, seed_harness="seed").model_dump_json()
    Revisions(store.files, "experiments/trial/settings", ".json").add(settings.encode())
    return store


def commit_next(store, batch, harness, review=False):
    commit = Commit(
        incoming=due_harness(store, "trial", batch),
        committed=harness,
        review=review,
        task_hashes=[],
        evidence=[],
        **dict.fromkeys(["winner", "reason", "model", "settings", "version"], ""),
    )
    add_commit(store.partition("trial", batch), commit)


def decide_on(store, kind, harness, after):
    files = decision_files(store, "trial")
    decision = Decision(
        kind=kind,
        harness=harness,
        after=after,
        batch=None,
        commit_file=None,
        previous_file=files.latest(),
        **dict.fromkeys(["replaces", "note", "time"], ""),
    )
    files.add(DECISIONS.encode([decision]))
