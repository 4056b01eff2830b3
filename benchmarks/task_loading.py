"""The time and memory that loading 100,000 tasks takes, beside a bare parse of the same files.

python -m benchmarks.task_loading [COUNT]
"""

import csv
import json
import os
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

import pyarrow
import pyarrow.parquet

from tthe.domains.sql.domain import SqlDomain
from tthe.experiment_file import build_experiment
from tthe.sandboxes.choose import open_sandbox
from tthe.tasks.load import load_tasks

COUNT = 100_000
FILES = 10_000


def write_files(folder: Path, count: int) -> None:
    """Most of each row is gold and an unnamed column, neither of which a task may keep."""
    rows = [
        {
            "id": f"{n:07}",
            "question": f"How many orders did customer {n} place, in all, during the last year?",
            "answer": f"SELECT count(*) FROM orders WHERE customer_id = {n} -- {'gold ' * 60}",
            "notes": "not read " * 60,
        }
        for n in range(count)
    ]
    with (folder / "tasks.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    lines = [json.dumps(row) + "\n" for row in rows]
    (folder / "tasks.jsonl").write_text("".join(lines))
    (folder / "tasks.json").write_text(json.dumps(rows))
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), folder / "tasks.parquet")
    (folder / "folder").mkdir()
    each = max(1, count // FILES)
    for start in range(0, count, each):
        (folder / "folder" / f"{start}.jsonl").write_text("".join(lines[start : start + each]))


def parsed_rows(path: Path) -> int:
    if path.is_dir():
        return sum(map(parsed_rows, path.iterdir()))
    if path.suffix == ".parquet":
        return len(pyarrow.parquet.read_table(path).to_pylist())
    with path.open(newline="") as file:
        if path.suffix == ".json":
            return len(json.load(file))
        rows = csv.DictReader(file) if path.suffix == ".csv" else map(json.loads, file)
        return sum(1 for _ in rows)


def loaded_tasks(path: Path) -> int:
    assert SqlDomain.example
    tasks = {"path": path, "databases": str(SqlDomain.example / "shop.sqlite")}
    table = {"name": "load", "domain": "sql", "tasks": tasks, "model": {"name": "none"}}
    experiment = build_experiment(table, path.parent)
    with closing(open_sandbox(experiment.sandbox)) as sandbox:
        return len(load_tasks(SqlDomain(experiment, sandbox)))


def processor_seconds(work: Callable[[], int], count: int) -> float:
    start = time.process_time()
    assert work() == count
    return time.process_time() - start


def peak_megabytes(work: Callable[[], int]) -> float:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def main(count: int) -> None:
    print(f"{count} tasks\n{'':<15}{'CPU s':>8}{'x bare parse':>14}{'peak Python heap, MB':>22}")
    with tempfile.TemporaryDirectory() as name:
        write_files(Path(name), count)
        for path in sorted(Path(name).iterdir()):
            load = partial(loaded_tasks, path)
            bare = processor_seconds(partial(parsed_rows, path), count)
            own = processor_seconds(load, count)
            print(f"{path.name:<15}{own:>8.2f}{own / bare:>14.1f}{peak_megabytes(load):>22.0f}")
    print(f"Load average: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else COUNT)
