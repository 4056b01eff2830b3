"""What a backfill from the UI adds to the command line's time, on the speed scenario.

TTHE_REFERENCE_DATA=... python -m benchmarks.backfill
"""

import os
import tempfile
import time
from pathlib import Path

from benchmarks.critical_path import timed_run
from tests.support.running import command
from tests.support.scenario import Scenario
from tests.support.scripted.server import ScriptedServer
from tests.support.ui import browser_page, click_backfill, dagster_ui


def main() -> None:
    scenario = Scenario(Path(os.environ["TTHE_REFERENCE_DATA"]).resolve() / "spider")
    batches = scenario.tasks // scenario.batch_size
    with tempfile.TemporaryDirectory() as temporary, ScriptedServer(scenario.respond) as server:
        folder = Path(temporary)
        os.environ.update(TTHE_HOME=str(folder / "ui"), ANTHROPIC_API_KEY="dummy")
        path = scenario.write(folder, server.url)
        direct = timed_run(path, folder / "direct").seconds
        with dagster_ui(command("ui", path), folder / "log") as url, browser_page() as page:
            clicked = time.time()
            runs = click_backfill(page, url, "evolve", batches)
    assert {run["status"] for run in runs} == {"SUCCESS"}
    spent, wait = runs[-1]["endTime"] - clicked, runs[0]["startTime"] - clicked
    print(f"command line {direct:.1f} s; backfill {spent:.1f} s from opening the job's page")
    print(f"  {(spent - direct) / batches:.1f} s more a batch, a ratio of {spent / direct:.2f}")
    print(f"  the first run started {wait:.1f} s after the page was opened")
    print("  runs:", *(f"{run['endTime'] - run['startTime']:.1f}" for run in runs))


if __name__ == "__main__":
    main()
