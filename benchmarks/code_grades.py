"""Does `tthe grade` give the recorded grades of DS-1000 and LiveCodeBench?

TTHE_REFERENCE_DATA=... python -m benchmarks.code_grades [DOMAIN...] [--set sandbox.kind=docker]
"""

import argparse
import json
import os
import subprocess
import sys
from collections.abc import Sequence

from benchmarks.code_data import FILES, answers_file, experiment_file, reference_file, rows_of


def disagreements(domain: str, overrides: Sequence[str]) -> int:
    rows = [row for row in rows_of(answers_file(domain)) if "expected_score" in row]
    ids = [row["task_id"] for row in rows]
    with experiment_file(domain, reference_file(FILES[domain]), ids) as path:
        answers = path.with_name("answers.jsonl")
        answers.write_text("".join(json.dumps(row) + "\n" for row in rows))
        command = [sys.executable, "-m", "tthe", "grade", str(path), str(answers), "--json"]
        printed = subprocess.check_output(
            [*command, *(f"--set={override}" for override in overrides)],
            env={**os.environ, "TTHE_HOME": str(path.with_name("home"))},
        )
    scores = {(a["task_id"], a["system"]): a["score"] for a in json.loads(printed)["answers"]}
    wrong = [row for row in rows if scores[row["task_id"], row["system"]] != row["expected_score"]]
    print(f"{domain}: {len(rows) - len(wrong)} of {len(rows)} grades are as recorded", flush=True)
    for row in wrong:
        print(f"  task {row['task_id']}, {row['system']}: expected {row['expected_score']}")
    return len(wrong)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("domains", nargs="*", default=list(FILES))
    parser.add_argument("--set", action="append", default=[])
    arguments = parser.parse_args()
    sys.exit(sum(disagreements(domain, arguments.set) for domain in arguments.domains) > 0)


if __name__ == "__main__":
    main()
