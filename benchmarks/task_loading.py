"""The time and memory that loading 100,000 tasks takes, beside a bare parse of the same files.

python -m benchmarks.task_loading [COUNT]
"""

import csv
import json
import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from multiprocessing import Pool
from pathlib import Path

import pyarrow
import pyarrow.parquet

from tthe.domains.loading import load_tasks
from tthe.domains.sql.domain import SqlDomain
from tthe.experiment_file import build_experiment
from tthe.sandboxes.choose import open_sandbox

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
    write_logs(folder, rows)
    (folder / "folder").mkdir()
    each = max(1, count // FILES)
    for start in range(0, count, each):
        (folder / "folder" / f"{start}.jsonl").write_text("".join(lines[start : start + each]))


def write_logs(folder: Path, rows: list[dict[str, str]]) -> None:
    """Each line has a system prompt, one earlier exchange, the question and its logged answer."""
    with ExitStack() as files:
        chats, traces, spans = (
            files.enter_context((folder / f"{name}.jsonl").open("w"))
            for name in ("chats", "langfuse", "otlp")
        )
        for row in rows:
            said = [row["notes"], "Hello", "How can I help?", row["question"], row["answer"]]
            turns = list(zip(("system", *["user", "assistant"] * 2), said, strict=True))
            messages = [{"role": role, "content": text} for role, text in turns]
            print(json.dumps({"messages": messages}), file=chats)
            trace = {"id": row["id"], "timestamp": "2026-05-01", "sessionId": None, "tags": []}
            logged = {"input": json.dumps(messages[:-1]), "output": row["answer"]}
            print(json.dumps(trace | logged), file=traces)
            parts = [{"role": r, "parts": [{"type": "text", "content": t}]} for r, t in turns[:-1]]
            asked = {"key": "gen_ai.input.messages", "value": {"stringValue": json.dumps(parts)}}
            span = {"traceId": row["id"], "startTimeUnixNano": "1", "attributes": [asked]}
            print(json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}), file=spans)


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


def cost(work: Callable[[Path], int], path: Path, count: int) -> tuple[float, float]:
    """Processor seconds, and the growth of the process's peak memory in MB."""
    start, before = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    assert work(path) == count
    grown = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    return time.process_time() - start, grown / 1024


def main(count: int) -> None:
    print(f"{count} tasks\n{'':<15}{'CPU s':>8}{'x bare parse':>14}{'added peak MB':>15}")
    # Each step has a new process, so that none inherits another's peak.
    with tempfile.TemporaryDirectory() as name, Pool(1, maxtasksperchild=1) as fresh:
        fresh.apply(write_files, (Path(name), count))
        for path in sorted(Path(name).iterdir()):
            bare, _ = fresh.apply(cost, (parsed_rows, path, count))
            own, megabytes = fresh.apply(cost, (loaded_tasks, path, count))
            print(f"{path.name:<15}{own:>8.2f}{own / bare:>14.1f}{megabytes:>15.0f}")
    print(f"Load average: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else COUNT)
