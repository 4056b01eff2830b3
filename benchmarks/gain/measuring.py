"""Evolving on a stream without its labels, and testing frozen harnesses."""

import json
import subprocess
import sys
from statistics import fmean

import numpy as np
from scipy.stats import bootstrap

from benchmarks.gain import sets
from tthe.domains.loading import load_tasks
from tthe.evolution.observe import run_harness
from tthe.experiment_file import load_experiment
from tthe.harness.files import Harness
from tthe.harness.stored import get_harness, put_harness
from tthe.home import Home
from tthe.runs import tables
from tthe.runs.history import current_links
from tthe.runs.session import open_session
from tthe.runs.spending import evolution_usage, tokens_by_role
from tthe.store.store import Store

ANSWERS = "prequential.jsonl"


def tthe(*arguments):
    command = [sys.executable, "-m", "tthe", *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def setting(overrides):
    return [word for override in overrides for word in ("--set", override)]


def teacher(role, url):
    settings = {"provider": "anthropic", "name": "teacher", "base_url": url}
    return [f"model.{role}.{key}={value}" for key, value in settings.items()]


def unlabelled(name, folder, count):
    """Settings for a copy of the stream that has no gold in it."""
    overrides = [f"tasks.path={folder / 'stream.jsonl'}"]
    with open_session(load_experiment(folder)) as session:
        tasks = load_tasks(session.domain)[:count]
    sets.write_rows(
        folder / "stream.jsonl", ({"id": t.id, "prompt": t.prompt, **t.fields} for t in tasks)
    )
    if name == "spider":
        (folder / "ids.json").write_text(json.dumps([task.id for task in tasks]))
        overrides += [f"tasks.ids={folder / 'ids.json'}", "options.match=bird"]
    return overrides


def evolve(name, folder, overrides, count=None):
    overrides = [*unlabelled(name, folder, count), *overrides]
    tthe("run", folder, *setting(overrides))
    experiment = load_experiment(folder, overrides)
    store = Store(Home.of(experiment).store)
    chain = current_links(store, experiment.name)
    get_harness(store, chain[-1].commit.committed).write(folder / "evolved")
    tasks = sum(len(link.commit.task_hashes) for link in chain)
    tokens = tokens_by_role(evolution_usage(link.partition for link in chain))
    taught = sum(count for role, count in tokens.items() if role != "solver")
    print(f"{tasks} tasks; tokens {tokens}; the teacher's for each task: {taught / tasks:,.0f}")
    solves = [solve for link in chain[1:] for solve in link.partition.read(tables.TRACES)]
    rows = ({"task_id": s.task_id, "system": "incoming", "answer": s.answer} for s in solves)
    sets.write_rows(folder / ANSWERS, rows)


def stream(folder, others):
    """By the labels: each run's answers from its second batch on, given before it saw them."""
    scores = {}
    for run in (folder, *others):
        graded = tthe("grade", run, run / ANSWERS)["answers"]
        scores[str(run)] = {row["task_id"]: row["score"] for row in graded}
        print(f"{run}: {fmean(scores[str(run)].values()):.1%} of {len(graded)} tasks")
        if run != folder:
            against(folder, scores[str(run)], scores[str(folder)])


def score(folder, path, overrides):
    """Each task's score and tokens, under one frozen harness."""
    solved = tthe("solve", folder, "--harness", path, *setting(overrides))
    with open_session(load_experiment(folder, overrides)) as session:
        key = put_harness(session.store, Harness.read(path))
        solves = [run_harness(session, key, task) for task in load_tasks(session.domain)]
    scores = {row["task_id"]: row["score"] for row in solved["tasks"] if row["score"] is not None}
    return scores, fmean(sum(usage.tokens for usage in solve.usage) for solve in solves)


def interval(differences):
    if not np.ptp(differences):
        return differences[0], differences[0]
    found = bootstrap([differences], np.mean, confidence_level=0.9, method="percentile", rng=0)
    return found.confidence_interval


def against(other, scores, theirs):
    differences = [100 * (scores[key] - theirs[key]) for key in scores if key in theirs]
    low, high = interval(differences)
    print(f"  against {other}: {fmean(differences):+.1f} (90%: {low:+.1f} to {high:+.1f})")


def test(name, folder, harnesses, overrides):
    """Each harness against those named before it."""
    overrides = [*(f"tasks.{k}={v}" for k, v in sets.tasks(name, "test").items()), *overrides]
    earlier = {}
    for path in (folder / harness for harness in harnesses):
        scores, tokens = score(folder, path, overrides)
        print(
            f"{path.name}: {fmean(scores.values()):.1%} of {len(scores)} tasks, "
            f"{tokens:,.0f} tokens an answer, {Harness.read(path).lines} lines"
        )
        for other, theirs in earlier.items():
            against(other, scores, theirs)
        earlier[path.name] = scores
