"""Choosing hard tasks. This reads gold, so it is done before an experiment and never within one."""

import json
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Literal

from tthe.errors import BadInput
from tthe.evolution.judge.agentic import RERUN_DRAW
from tthe.evolution.observe import run_harness
from tthe.harness.stored import put_harness
from tthe.runs.session import Session
from tthe.scoring.labels import Marker, grader_of, labels_for, read_labels
from tthe.scoring.statistics import Interval, Scores, score_interval
from tthe.store.tables import Row
from tthe.tasks.types import Task
from tthe.util.concurrency import gather
from tthe.util.values import digest

Rule = Literal["failures", "length", "patch"]
Entry = str | list[str]
"""A task's id, or the ids of a group."""


class Slice(Row):
    by: Rule
    ids: list[Entry]
    """As the ids file holds them, in the order of the stream that they were taken from."""
    labelled: int
    eligible: int
    """How many tasks met the rule, before `size` was applied."""
    selection_score: float | None = None
    """The seed's score on the draws that chose the slice: low by construction."""
    seed_score: Interval | None = None
    """Its score on a fresh draw."""

    @property
    def tasks(self) -> int:
        return sum(len(_members(entry)) for entry in self.ids)


def hard_slice(
    session: Session, tasks: Sequence[Task], by: Rule, size: int | None, draws: int, grouped: bool
) -> Slice:
    """Up to `size` tasks, the hardest, in whole groups."""
    pool = [task for task in tasks if task.id in read_labels(session)]
    if not pool:
        raise BadInput("A slice is chosen by gold, and none of these tasks has any.")
    units = _units(session, pool, grouped)
    if by != "failures":
        sizes = _sizes(session, pool, by)
        entries = _hardest(session, units, sizes, size)
        return Slice(by=by, ids=entries, labelled=len(pool), eligible=len(sizes))
    session.prepare(pool)
    marker = Marker(session, pool, labels_for(session, pool), remember=True)
    means = _always_failed(session, marker, pool, draws)
    entries = _hardest(session, units, {key: -mean for key, mean in means.items()}, size)
    groups = {key: group[0] for group in map(_members, entries) for key in group}
    # Draw 0 had no say in the choice, and a run on the slice finds its replies in the cache.
    fresh = _seed_scores(session, marker, [task for task in pool if task.id in groups], 0)
    return Slice(
        by=by,
        ids=entries,
        labelled=len(pool),
        eligible=len(means),
        selection_score=fmean(means[key] for key in groups),
        seed_score=score_interval([fresh], groups),
    )


def _members(entry: Entry) -> list[str]:
    return [entry] if isinstance(entry, str) else entry


def _hardest(
    session: Session, units: Sequence[list[str]], hardness: Mapping[str, float], size: int | None
) -> list[Entry]:
    """Only tasks that have a hardness count. Ties are broken by the experiment's seed."""
    eligible = [kept for unit in units if (kept := [key for key in unit if key in hardness])]

    def rank(unit: list[str]) -> tuple[float, str]:
        return -fmean(hardness[key] for key in unit), digest(session.experiment.seed, unit[0])

    chosen, room = set(), size or len(hardness)
    for unit in sorted(eligible, key=rank):
        if len(unit) <= room:
            chosen.add(unit[0])
            room -= len(unit)
    if not chosen:
        raise BadInput(f"Every group has more tasks than --size {size}, so none fits.")
    return [unit if len(unit) > 1 else unit[0] for unit in eligible if unit[0] in chosen]


def _always_failed(session: Session, marker: Marker, tasks: Sequence[Task], draws: int) -> Scores:
    """The mean score of each task that no draw got fully right. One that passes is not redrawn."""
    scores = {task.id: list[float]() for task in tasks if not marker.faults[task.id]}
    for number in range(1, draws + 1):
        left = [task for task in tasks if task.id in scores]
        # Below every draw that a run, a judge or a control uses.
        drawn = _seed_scores(session, marker, left, RERUN_DRAW - number)
        scores = {key: [*scores[key], score] for key, score in drawn.items() if score < 1}
        session.notify(
            f"draw {number}: the seed harness failed {len(scores)} of {len(left)} tasks."
        )
    if not scores:
        raise BadInput(
            "No task with usable gold failed on every draw, so the slice would be empty."
        )
    return {key: fmean(drawn) for key, drawn in scores.items()}


def _seed_scores(session: Session, marker: Marker, tasks: Sequence[Task], draw: int) -> Scores:
    seed = put_harness(session.store, session.seed)
    solves = gather(lambda task: run_harness(session, seed, task, draw), tasks)
    grades = marker.grade((solve.task_id, solve.answer) for solve in solves)
    return {task_id: score for (task_id, _), score in grades.items() if score is not None}


def _sizes(session: Session, tasks: Sequence[Task], by: Rule) -> dict[str, float]:
    measure = changed_lines if by == "patch" else lambda text: len(" ".join(text.split()))
    sizes = {task.id: float(n) for task in tasks if (n := measure(_reference(session, task)))}
    if not sizes:
        wanted = "a unified diff" if by == "patch" else "a reference answer"
        raise BadInput(f"No task's gold is {wanted}, so there is no slice by {by}.")
    return sizes


def changed_lines(patch: str) -> int:
    """Lines added and removed. A file's `---` and `+++` headings come as a pair before a hunk."""
    lines = ["", *patch.split("\n")]
    hunks = [number for number, line in enumerate(lines) if line.startswith("@@ ")]
    headings = sum(
        lines[n - 2].startswith("--- ") and lines[n - 1].startswith("+++ ") for n in hunks
    )
    return sum(line.startswith(("+", "-")) for line in lines) - 2 * headings if hunks else 0


def _units(session: Session, tasks: Sequence[Task], grouped: bool) -> list[list[str]]:
    """Each task alone, or with its paraphrases: those on its database with the same reference."""
    units: dict[str, list[str]] = {}
    for task in tasks:
        words = _reference(session, task).casefold().rstrip("; \n").split() if grouped else None
        units.setdefault(digest(task.fields.get("db_id"), words or task.id), []).append(task.id)
    return list(units.values())


def _reference(session: Session, task: Task) -> str:
    gold = read_labels(session)[task.id].labels[0].gold
    return grader_of(session).reference(task, json.loads(gold)) or ""
