"""Fits the SQL `signals` judge's weights, and measures the gap that it closes.

    TTHE_REFERENCE_DATA=... python -m benchmarks.sql_selection [--ablate]

On Spider, each database is judged with weights fitted on the other databases. On BIRD, the judge
runs as shipped, with weights fitted on Spider alone. The features were chosen on all of Spider, so
its figure is optimistic. `--ablate` also measures the judge without each feature in turn.
"""

import json
import os
import random
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from benchmarks.gap_closed import SYSTEMS_DRAWN, Pool, Recorded, Rule, by_judge, measure, report
from tthe.domains.loading import load_tasks
from tthe.domains.sql.beliefs import WEIGHTS, Features, features
from tthe.domains.sql.domain import SqlDomain
from tthe.evolution.candidates import Entry, is_disputed, options
from tthe.experiment_file import build_experiment
from tthe.home import Home
from tthe.runs.session import Session, open_session
from tthe.tasks.types import Task

DRAWS_PER_TASK = 60
PENALTY = 0.003
POOL_SYSTEMS = 7
TRAINING_SYSTEMS = 20


class Dispute(NamedTuple):
    database: str
    features: list[Features]
    right: int
    """Which outcome is right. One past the last place means none."""


def database(task: Task) -> str:
    return str(task.fields["db_id"])


@contextmanager
def opened(folder: Path, databases: str) -> Iterator[tuple[Session, Recorded, list[Task]]]:
    table = {
        "name": folder.name,
        "domain": "sql",
        "tasks": {"path": "dev.json", "databases": databases},
        "model": {"name": "never-called", "base_url": "http://127.0.0.1:1"},
        "judge": {"kind": "signals"},
    }
    with (
        tempfile.TemporaryDirectory() as home,
        open_session(build_experiment(table, folder), Home(Path(home))) as session,
    ):
        yield session, Recorded.read(folder / "answers.jsonl"), load_tasks(session.domain)


def disputes(session: Session, pool: Pool) -> Iterator[Dispute]:
    """Three systems on a task that a fourth gets wrong: hard tasks are where a judge is needed."""
    sampler = random.Random(0)
    for task in pool.tasks:
        for _ in range(DRAWS_PER_TASK):
            fourth, *trio = sampler.sample(pool.entries, SYSTEMS_DRAWN + 1)
            if pool.scores[fourth.name][task.id] or not is_disputed(task, trio):
                continue
            choices = options(session, task, trio)
            right = {e.outcome(task.id) for e in trio if pool.scores[e.name][task.id]}
            place = next(
                (i for i, o in enumerate(choices) if o.outcome.key in right), SYSTEMS_DRAWN
            )
            yield Dispute(database(task), features(task.prompt, choices, "sqlite"), place)


def fit(examples: Sequence[Dispute], without: str = "") -> Features:
    """Penalized maximum likelihood."""
    names = list(WEIGHTS)
    values = np.zeros((len(examples), SYSTEMS_DRAWN + 1, len(names)))
    barred = np.full(values.shape[:2], -np.inf)
    barred[:, SYSTEMS_DRAWN] = 0
    for row, example in enumerate(examples):
        for place, own in enumerate(example.features):
            if own:
                values[row, place], barred[row, place] = [own[name] for name in names], 0
    values[..., [name == without for name in names]] = 0
    right = values[np.arange(len(examples)), [example.right for example in examples]]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = values @ weights + barred
        expected = np.einsum("ep,epf->ef", softmax(scores, axis=1), values)
        mean = np.mean(logsumexp(scores, axis=1) - right @ weights)
        slope = (expected - right).mean(axis=0)
        return mean + PENALTY * weights @ weights, slope + 2 * PENALTY * weights

    fitted = minimize(loss, np.zeros(len(names)), jac=True).x
    return {name: round(float(weight), 2) for name, weight in zip(names, fitted, strict=True)}


def held_out(session: Session, examples: Sequence[Dispute], without: str = "") -> Rule:
    domain, judge = session.domain, by_judge(session)
    assert isinstance(domain, SqlDomain)
    weights = {
        name: fit([example for example in examples if example.database != name], without)
        for name in domain.databases.names
    }

    def rule(entries: Sequence[Entry], task: Task) -> Sequence[float]:
        domain.weights = weights[database(task)]
        return judge(entries, task)

    return rule


def spider(folder: Path, ablate: bool) -> None:
    listed = json.loads((folder / "selection_pool.json").read_text())
    with opened(folder, "database") as (session, recorded, tasks):
        training = Pool.of(session, recorded, recorded.ranked()[:TRAINING_SYSTEMS], tasks)
        examples = list(disputes(session, training))
        print(f"Fitted on {len(examples)} disputes: {fit(examples)}\nShipped: {WEIGHTS}")
        chosen = [task for task in tasks if task.id in listed["task_ids"]]
        pool = Pool.of(session, recorded, listed["systems"], chosen)
        rules = {"signals, cross-validated": held_out(session, examples)}
        title = f"Spider pool, {len(chosen)} questions, resampled by"
        print(report(f"{title} question", measure(pool, rules)))
        print(report(f"{title} database", measure(pool, rules, database)))
        rest = [task for task in tasks if task not in chosen]
        others = Pool.of(session, recorded, listed["systems"], rest)
        print(report(f"The same systems on the other {len(rest)}", measure(others, rules)))
        if ablate:
            fewer = {f"no {name}": held_out(session, examples, name) for name in list(WEIGHTS)[1:]}
            print(report(f"{title} question", measure(pool, fewer)))


def bird(folder: Path) -> None:
    with opened(folder, "dev_databases") as (session, recorded, tasks):
        scores, rules = recorded.scores, {"signals, as shipped": by_judge(session)}
        ranked = recorded.ranked()
        hard = [task for task in tasks if not scores[ranked[POOL_SYSTEMS]][task.id]]
        for systems, chosen in [(ranked[:POOL_SYSTEMS], hard), (ranked, tasks)]:
            title = f"BIRD, the best {len(systems)} systems on {len(chosen)} questions"
            print(report(title, measure(Pool.of(session, recorded, systems, chosen), rules)))


if __name__ == "__main__":
    reference = Path(os.environ["TTHE_REFERENCE_DATA"]).resolve()
    bird(reference / "bird")
    spider(reference / "spider", "--ablate" in sys.argv)
