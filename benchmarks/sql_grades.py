"""`tthe grade` on every recorded Spider and BIRD answer, against its `expected_score`.

TTHE_REFERENCE_DATA=... python -m benchmarks.sql_grades
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.gap_closed import Recorded

DATABASES = {"spider": "database", "bird": "dev_databases"}


def disagreements(folder: Path, scratch: Path) -> tuple[int, list[tuple[str, str]]]:
    """How many answers were graded, and those whose score is not as expected."""
    scores = Recorded.read(folder / "answers.jsonl").scores
    (scratch / "grades.toml").write_text(
        f"domain = 'sql'\nmodel.name = 'never-called'\nmodel.base_url = 'http://127.0.0.1:1'\n"
        f"[tasks]\npath = '{folder / 'dev.json'}'\n"
        f"databases = '{folder / DATABASES[folder.name]}'\n"
    )
    command = ["grade", scratch / "grades.toml", folder / "answers.jsonl", "--json"]
    printed = subprocess.check_output(
        [sys.executable, "-m", "tthe", *map(str, command)],
        env={**os.environ, "TTHE_HOME": str(scratch / "home")},
    )
    graded = {(r["system"], r["task_id"]): r["score"] for r in json.loads(printed)["answers"]}
    expected = {(system, t): own[t] for system, own in scores.items() for t in own}
    return len(expected), [pair for pair in expected if graded.get(pair) != expected[pair]]


def main(reference: Path) -> bool:
    failed = False
    for name in DATABASES:
        start, before = time.monotonic(), os.times()
        with tempfile.TemporaryDirectory() as scratch:
            count, wrong = disagreements(reference / name, Path(scratch))
        processor = sum(os.times()[2:4]) - sum(before[2:4])
        seconds = time.monotonic() - start
        print(
            f"{name}: {count - len(wrong)} of {count} as expected, in {seconds:.0f} s "
            f"({processor:.0f} CPU s, load average {os.getloadavg()[0]:.1f})",
            *wrong[:10],
        )
        failed = failed or bool(wrong)
    return failed


if __name__ == "__main__":
    sys.exit(main(Path(os.environ["TTHE_REFERENCE_DATA"]).resolve()))
