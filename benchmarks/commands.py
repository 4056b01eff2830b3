"""Times each command on a small and a large run, and a small run of each domain on each back end.

    TTHE_REFERENCE_DATA=... python -m benchmarks.commands [sizes] [domains]

The scripted model answers at once, so all of this is tthe's own time or the tasks'. Docker is timed
where DOCKER_HOST names an engine with the image `tthe-base`.
"""

import importlib
import os
import sys
import tempfile
import time
from pathlib import Path

from tests.support.running import compile_as_installed, spawn_tthe, write_experiment
from tests.support.scenario import Scenario
from tests.support.scripted.agents import responder
from tests.support.scripted.server import ScriptedServer
from tthe.domains import BUILT_IN

SIZES = (20, 400)
COMMANDS = (
    "run EXP --dry-run",
    "doctor EXP",
    "solve EXP",
    "run EXP",
    "run EXP --set model.concurrency=31",
    "score EXP",
    "audit EXP",
    "history EXP",
    "show EXP",
    "diff EXP",
    "report EXP --out report.html",
    "export EXP --out evolved.py",
    "export EXP --answers answers.jsonl",
    "grade EXP answers.jsonl",
    "select EXP answers.jsonl",
    "slice EXP --out hard.json --by length --size 10",
    "rollback EXP",
)


def seconds(line: str, path: Path, home: str = "home") -> float:
    start = time.perf_counter()
    words = [path if word == "EXP" else word for word in line.split()]
    process = spawn_tthe(*words, home=path.with_name(home), cwd=path.parent)
    _, errors = process.communicate()
    if process.returncode:
        sys.exit(f"{line}: {errors}")
    return time.perf_counter() - start


def sizes() -> None:
    spider, columns = Path(os.environ["TTHE_REFERENCE_DATA"]).resolve() / "spider", []
    for tasks in SIZES:
        scenario = Scenario(spider, tasks=tasks, pace=0, seed=1)
        with tempfile.TemporaryDirectory() as folder, ScriptedServer(scenario.respond) as server:
            path = scenario.write(Path(folder), server.url)
            columns.append([seconds(line, path) for line in COMMANDS])
    print(f"Seconds for {SIZES[0]} and {SIZES[1]} tasks, and their ratio")
    for line, small, large in zip(COMMANDS, *columns, strict=True):
        print(f"  {line:<50}{small:6.1f}{large:7.1f}{large / small:6.1f}")


def domains() -> None:
    print("Seconds for a run of two small batches, once its environment is built")
    for name in BUILT_IN:
        case = importlib.import_module(f"tests.support.cases.{name}")
        kinds = ["docker"] * bool(os.environ.get("DOCKER_HOST"))
        for kind in kinds if name == "repository" else ["process", *kinds]:
            with tempfile.TemporaryDirectory() as place, ScriptedServer(responder(case)) as server:
                folder = Path(place)
                folder.chmod(0o755)
                sandbox = {"kind": kind, **({"image": "tthe-base"} if kind == "docker" else {})}
                table = case.experiment(folder, "true")
                path = write_experiment(folder, table, server.url, sandbox=sandbox)
                seconds("solve EXP", path, "warm-up")
                print(f"  {name:<14}{kind:<9}{seconds('run EXP', path):6.1f}", flush=True)


if __name__ == "__main__":
    os.environ["ANTHROPIC_API_KEY"] = "dummy"
    compile_as_installed()
    for part in (sizes, domains):
        if part.__name__ in sys.argv or not sys.argv[1:]:
            part()
