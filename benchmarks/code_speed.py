"""Confined executions against fresh, unconfined `python` processes that do the same.

python -m benchmarks.code_speed [--set sandbox.kind=docker]

The two sides take turns, so that a busy machine slows both, and the medians are compared.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from benchmarks.code_data import opened
from tthe.domains.datascience.libraries import PINNED, PYTHON
from tthe.domains.loading import chosen_records
from tthe.runs.session import Session
from tthe.sandboxes.environments import find_python, local_packages
from tthe.scoring.labels import grader_of

SETUP = "import pandas as pd\ndf = pd.DataFrame({'town': list('abab'), 'cups': [3, 9, 1, 4]})"
SNIPPET = "result = df.groupby('town')['cups'].sum()"
PROGRAM = "print(sum(map(int, input().split())))"
TESTS = [{"input": f"{n} {n * n}\n", "output": f"{n + n * n}\n"} for n in range(40)]


@contextmanager
def one_task(domain: str, row: dict[str, object], overrides: Sequence[str]) -> Iterator[Session]:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "task.jsonl")).write_text(json.dumps({"prompt": "?", **row}))
        with opened(domain, path, overrides) as session:
            yield session


def fresh(code: str, text: str = "", packages: Sequence[str] = ()) -> str:
    """Without `site`, which makes this side as quick as it can be."""
    python = find_python(PYTHON if packages else None)
    folder = local_packages(tuple(packages), python)
    variables = {"PYTHONPATH": str(folder or ""), "OPENBLAS_NUM_THREADS": "1"}
    return subprocess.check_output([python, "-S", "-c", code], input=text, env=variables, text=True)


def compare(title: str, ours: Callable[[], bool], theirs: Callable[[], bool], rounds: int) -> None:
    def seconds(work: Callable[[], bool]) -> float:
        start = time.perf_counter()
        if not work():
            raise SystemExit(f"{title}: a wrong result")
        return time.perf_counter() - start

    _, *pairs = [(seconds(ours), seconds(theirs)) for _ in range(1 + rounds)]
    warm, cold = map(statistics.median, zip(*pairs, strict=True))
    print(
        f"{title}: {warm * 1000:.0f} ms against {cold * 1000:.0f} ms, {cold / warm:.1f} times as "
        f"fast (load average {os.getloadavg()[0]:.1f})",
        flush=True,
    )


def pandas_snippet(overrides: Sequence[str]) -> None:
    with one_task("datascience", {"setup": SETUP}, overrides) as session:
        _, selfcheck = session.domain.tools(session.domain.task(chosen_records(session.domain)[0]))
        compare(
            "A pandas snippet",
            lambda: "13" in selfcheck(SNIPPET)["values"]["result"],
            lambda: "13" in fresh(f"{SETUP}\n{SNIPPET}\nprint(result)", packages=PINNED),
            rounds=15,
        )


def forty_tests(overrides: Sequence[str]) -> None:
    with one_task("programming", {"hidden_tests": TESTS}, overrides) as session:
        [record], grader = chosen_records(session.domain), grader_of(session)
        task, label = session.domain.task(record), grader.label(record)
        compare(
            f"Grading on {len(TESTS)} tests",
            lambda: grader.grade(task, PROGRAM, label) == 1,
            lambda: all(fresh(PROGRAM, test["input"]) == test["output"] for test in TESTS),
            rounds=7,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--set", action="append", default=[])
    settings = parser.parse_args().set
    pandas_snippet(settings)
    forty_tests(settings)
