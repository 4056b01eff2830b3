"""Grades the reference SWE-bench instances with `tthe grade`, and exits 1 on any mismatch.

    python -m benchmarks.swebench_grades [--older-records] [--signals] [INSTANCE ...]

Needs TTHE_REFERENCE_DATA, and a Docker engine that holds `tthe-base`. The images are made from
source releases near each base commit, so these are not official SWE-bench scores.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

from tests.support.releases import instances, read_rows, write_rows
from tthe.domains.loading import load_tasks
from tthe.evolution.observe import examine
from tthe.experiment_file import load_experiment
from tthe.home import Home
from tthe.runs.session import open_session
from tthe.sandboxes.engine import Engine
from tthe.util.concurrency import gather
from tthe.util.values import Json

EXPERIMENT = """
domain = "repository"
tasks.path = "instances.jsonl"
model.name = "unused"
model.base_url = "http://127.0.0.1:9"
options.memory_mb = 2048
"""


def answers_for(rows: list[Json], data: Path) -> list[Json]:
    """A blank answer scores 0, and not null, only if the tests were run and failed unpatched."""
    chosen = {row["instance_id"] for row in rows}
    answers = [row for row in read_rows(data / "answers.jsonl") if row["task_id"] in chosen]
    for row in rows:
        for system, patch, score in (("no patch", "", 0), ("gold", row["patch"], 1)):
            answer = {"system": system, "answer": patch, "expected_score": score}
            answers.append({"task_id": row["instance_id"], **answer})
    return answers


def check_grades(folder: Path, answers: list[Json]) -> bool:
    command = [Path(sys.executable).with_name("tthe"), "grade", "swebench.toml", "answers.jsonl"]
    write_rows(folder / "answers.jsonl", answers)
    environment = {**os.environ, "TTHE_HOME": str(folder / "home")}
    output = subprocess.check_output([*command, "--json"], cwd=folder, env=environment)
    scores = {
        (row["task_id"], row["system"]): row["score"] for row in json.loads(output)["answers"]
    }
    total, matching = Counter[str](), Counter[str]()
    for answer in answers:
        kind = answer["system"] if answer["system"] in ("no patch", "gold") else "recorded"
        score = scores[answer["task_id"], answer["system"]]
        total[kind] += 1
        matching[kind] += score == answer["expected_score"]
        if score != answer["expected_score"]:
            print(f"{answer['task_id']}, {answer['system']}: unexpected score {score}")
    for kind, count in total.items():
        print(f"{kind}: {matching[kind]} of {count} as expected")
    return matching == total


def tally_signals(folder: Path, answers: list[Json]) -> None:
    """How often the existing tests, which are chosen without labels, flag a patch."""
    patches = [answer for answer in answers if answer["answer"]]
    with open_session(load_experiment(folder / "swebench.toml"), Home(folder / "home")) as session:
        tasks = {task.id: task for task in load_tasks(session.domain)}
        found = gather(lambda row: examine(session, tasks[row["task_id"]], row["answer"]), patches)
    tally = Counter[str]()
    for row, examined in zip(patches, found, strict=True):
        passed = {signal.name: signal.passed for signal in examined.signals}.get("existing_tests")
        tally[f"score {row['expected_score']}, existing_tests {passed}"] += 1
        print(row["task_id"], row["expected_score"], examined.outcome.shown[:400], file=sys.stderr)
    for kind, count in sorted(tally.items()):
        print(f"{kind}: {count}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("instances", nargs="*", help="by default, all")
    parser.add_argument("--older-records", action="store_true", help="with no eval_script")
    parser.add_argument("--signals", action="store_true", help="also tally existing_tests")
    arguments = parser.parse_args()
    data = Path(os.environ["TTHE_REFERENCE_DATA"]) / "swebench"
    with tempfile.TemporaryDirectory() as name, closing(Engine()) as engine:
        folder = Path(name)
        rows = instances(engine, data, arguments.instances, scripts=not arguments.older_records)
        write_rows(folder / "instances.jsonl", rows)
        (folder / "swebench.toml").write_text(EXPERIMENT)
        answers = answers_for(rows, data)
        as_expected = check_grades(folder, answers)
        if arguments.signals:
            tally_signals(folder, answers)
        sys.exit(not as_expected)


if __name__ == "__main__":
    main()
