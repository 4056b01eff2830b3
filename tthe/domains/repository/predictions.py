"""Answers in the format that SWE-bench's own harness and leaderboard read."""

import json
from collections.abc import Iterable
from pathlib import Path

from tthe.concurrency import gather
from tthe.domains.repository.answers import Answer
from tthe.errors import BadInput
from tthe.evolution.answers import recorded_answers
from tthe.evolution.chain import current_links
from tthe.experiment import Experiment
from tthe.home import Home
from tthe.observing import run_harness
from tthe.registry import read_stream
from tthe.session import Notify, open_session
from tthe.store.rows import Solve
from tthe.store.store import Store
from tthe.tasks.load import load_tasks
from tthe.text_files import read_text


def of_run(experiment: Experiment, kind: str, notify: Notify) -> list[Solve]:
    """The recorded answers behind the score of this kind."""
    store = Store(Home.from_environment().store)
    chain = current_links(store, experiment.name)
    if not chain:
        raise BadInput(
            f"`{experiment.name}` has committed no batch yet. Resume it with `tthe run`."
        )
    if len(chain) < (batches := len(read_stream(store, experiment.name))):
        notify(f"Only {len(chain)} of {batches} batches are committed. The rest are left out.")
    return [solve for link in chain for of, _, solve in recorded_answers(link) if of == kind]


def of_harness(experiment: Experiment, harness: Path, notify: Notify) -> list[Solve]:
    """Solves that are already recorded cost nothing."""
    with open_session(experiment, notify=notify) as session:
        key, tasks = session.store.harnesses.put(read_text(harness)), load_tasks(session.domain)
        session.prepare(tasks)
        return gather(lambda task: run_harness(session, key, task), tasks)


def write_predictions(path: Path, answers: Iterable[tuple[str, str]], system: str) -> None:
    """JSON Lines, from pairs of a task's id and its answer."""
    rows = (
        {
            "instance_id": task_id,
            "model_name_or_path": system,
            "model_patch": Answer.parse(answer).patch,
        }
        for task_id, answer in answers
    )
    try:
        path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    except OSError as error:
        raise BadInput(f"Cannot write {path}: {error.strerror}.") from None
