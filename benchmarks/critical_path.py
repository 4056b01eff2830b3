"""Times the whole `tthe run` process on the scenario, against its critical path.

    TTHE_REFERENCE_DATA=... python -m benchmarks.critical_path [KEY=VALUE ...]

The keys are the fields of `Scenario`, such as tasks=500 or search=paper.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from tests.support.running import command, compile_as_installed, spawn_tthe, spelled
from tests.support.scenario import Scenario
from tests.support.scripted.agents import role_of
from tests.support.scripted.server import ScriptedServer
from tthe.home import Home
from tthe.runs.history import links
from tthe.store.store import Store


@dataclass
class Timing:
    seconds: float
    commits: list[float]
    """When each batch was committed."""


def timed_run(path: Path, home: Path) -> Timing:
    start = time.perf_counter()
    process = spawn_tthe("run", path, home=home)
    lines = [(time.perf_counter() - start, line) for line in process.stderr]
    if process.wait():
        sys.exit("".join(line for _, line in lines))
    seconds = time.perf_counter() - start
    return Timing(seconds, [at for at, line in lines if "committed" in line])


def critical_path(scenario: Scenario, home: Path) -> float:
    return sum(map(scenario.batch_path, links(Store(Home(home).store), "scenario")))


def help_seconds() -> float:
    def once() -> float:
        start = time.perf_counter()
        subprocess.run(command("--help"), check=True, capture_output=True)
        return time.perf_counter() - start

    return min(once() for _ in range(5))


def cacheable_share(server: ScriptedServer) -> float:
    usages = [usage for request, usage in server.usages if request["tools"]]
    cached = sum(u["cache_read_input_tokens"] + u["cache_creation_input_tokens"] for u in usages)
    return cached / (cached + sum(u["input_tokens"] for u in usages))


def main() -> None:
    os.environ["ANTHROPIC_API_KEY"] = "dummy"
    compile_as_installed()
    settings = {
        key: value if key == "search" else json.loads(value)
        for key, value in (a.split("=") for a in sys.argv[1:])
    }
    scenario = Scenario(Path(os.environ["TTHE_REFERENCE_DATA"]).resolve() / "spider", **settings)
    with tempfile.TemporaryDirectory() as temporary, ScriptedServer(scenario.respond) as server:
        folder = Path(temporary)
        home, path = folder / "home", scenario.write(folder, server.url)
        cold = timed_run(path, home)
        sent = list(server.requests)
        again = timed_run(path, home)
        replay = timed_run(scenario.write(folder, server.url, "replay"), home)
        whole = critical_path(scenario, home)
    gaps = [b - a for a, b in zip(cold.commits, cold.commits[1:], strict=False)] or cold.commits
    repeats = len(sent) - len(set(spelled(sent)))
    print(f"wall time {cold.seconds:.1f} s")
    print(f"critical path {whole:.1f} s: ratio {cold.seconds / whole:.2f}")
    print(f"first commit at {cold.commits[0]:.1f} s, last at {cold.commits[-1]:.1f} s")
    print(f"per batch {fmean(gaps):.1f} s; the first four {fmean(gaps[:4]):.1f} s", end="")
    print(f", the last four {fmean(gaps[-4:]):.1f} s")
    print(f"{len(sent)} requests, {repeats} repeated: {dict(Counter(map(role_of, sent)))}")
    print(f"agents' input tokens: {cacheable_share(server):.0%} in a cached prefix", end="")
    print(f", {server.cached_share():.0%} read from the cache")
    print(f"the same command again {again.seconds:.1f} s; under a new name {replay.seconds:.1f} s")
    print(f"  which together sent {len(server.requests) - len(sent)} requests")
    print(f"tthe --help {help_seconds():.2f} s; load average {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
