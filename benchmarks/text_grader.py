"""Measures the free-text grader, and grouping by meaning, against people's judgements.

    TTHE_REFERENCE_DATA=... python -m benchmarks.text_grader URL [model.name=... model.provider=...]

The answers and judgements are those of NQ301 (Kamalloo et al.). Whole questions are drawn, in a
seeded order, as long as they fit into 300 answers. Replies are cached in $TTHE_HOME, so the command
resumes.
"""

import json
import os
import sys
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

from scipy import stats

from tthe.experiment_file import build_experiment, merged, parse_override
from tthe.models.types import Call, Request
from tthe.runs.session import Session, open_session
from tthe.scoring.labels import grader_of
from tthe.tasks.types import Record, Task
from tthe.util.concurrency import gather
from tthe.util.values import Json, digest

ANSWERS = 300
SEED = 0


def drawn(path: Path) -> list[list[Json]]:
    questions: dict[str, list[Json]] = {}
    for row in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        questions.setdefault(row["task_id"], []).append(row)
    chosen: list[list[Json]] = []
    for task_id in sorted(questions, key=lambda task_id: digest(SEED, task_id)):
        if sum(map(len, chosen)) + len(questions[task_id]) <= ANSWERS:
            chosen.append(questions[task_id])
    return chosen


def accepts(session: Session, row: Json) -> bool:
    grader = grader_of(session)
    label = grader.label(Record(row["task_id"], "", {"gold": row["gold"]}))
    task, answer = Task(row["task_id"], row["prompt"]), row["answer"]
    return bool(answer.strip()) and grader.grade(task, answer, label) == 1


def group_keys(session: Session, rows: Sequence[Json]) -> list[str]:
    def ask(prompt: str) -> str:
        return session.model.ask(Call("signal", Request.of(prompt))).text

    task, answers = Task(rows[0]["task_id"], rows[0]["prompt"]), [row["answer"] for row in rows]
    outcomes = [session.domain.outcome(task, answer) for answer in answers]
    return [outcome.key for outcome in session.domain.together(task, answers, outcomes, ask)]


def show(name: str, hits: Sequence[bool]) -> None:
    low, high = stats.binomtest(sum(hits), len(hits)).proportion_ci(method="wilson")
    print(
        f"{name}: {sum(hits)} of {len(hits)}, {sum(hits) / len(hits):.1%} ({low:.0%} to {high:.0%})"
    )


def report(questions: list[list[Json]], graded: list[bool], keys: list[list[str]]) -> None:
    people = [row["accepted"] for rows in questions for row in rows]
    both = list(zip(graded, people, strict=True))
    print(f"{len(people)} answers to {len(questions)} questions.")
    print("The 95% intervals take each answer or pair as independent, so they are too narrow.")
    show("The grader agrees with people", [ours == theirs for ours, theirs in both])
    show("  on answers that they accepted", [ours for ours, theirs in both if theirs])
    show("  on answers that they rejected", [not ours for ours, theirs in both if not theirs])
    pairs = [
        (rows[0]["task_id"], a["accepted"] + b["accepted"], key_a == key_b)
        for rows, found in zip(questions, keys, strict=True)
        for (a, key_a), (b, key_b) in combinations(zip(rows, found, strict=True), 2)
    ]
    mixed = [(task_id, same) for task_id, accepted, same in pairs if accepted == 1]
    spoiled = {task_id for task_id, same in mixed if same}
    show("Pairs of an accepted and a rejected answer that are merged", [same for _, same in mixed])
    show("Questions with such a merge", [rows[0]["task_id"] in spoiled for rows in questions])
    show("Pairs of accepted answers that are merged", [same for _, n, same in pairs if n == 2])
    print(f"Groups left for a judge: {sum(len(set(found)) for found in keys)}")


def main(url: str, overrides: Sequence[str]) -> None:
    path = Path(os.environ["TTHE_REFERENCE_DATA"], "text", "judged_answers.jsonl").resolve()
    model = {"name": "teacher", "base_url": url}
    table = {"name": "text-grader", "domain": "text", "tasks": {"path": path}, "model": model}
    for override in overrides:
        table = merged(table, parse_override(override))
    questions = drawn(path)
    with open_session(build_experiment(table, Path.cwd())) as session:
        graded = gather(lambda row: accepts(session, row), [r for rows in questions for r in rows])
        keys = gather(lambda rows: group_keys(session, rows), questions)
    report(questions, graded, keys)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
