"""How long the report of 1,000 tasks takes to build, how large it is, and how it responds.

    python -m benchmarks.report_size [FOLDER]

The store is synthetic (G=3, R=3). With FOLDER it is kept there, with the report, and used again.
The build is the whole command, from the start of Python. It fails if that takes 10 s or more.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.running import command
from tests.support.synthetic_run import Synthesizer
from tests.support.ui import browser_page
from tthe.home import Home
from tthe.store.store import Store

TASKS, NAME, LIMIT_SECONDS = 1000, "large", 10


def build(home, out):
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    variables = {**os.environ, "TTHE_HOME": str(home)}
    arguments = command("report", NAME, "--out", out)
    subprocess.run(arguments, env=variables, check=True, stdout=subprocess.DEVNULL)
    seconds, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"build: {seconds:.1f} s, {cpu:.1f} s of CPU, {after.ru_maxrss / 1024:.0f} MB of memory")
    return seconds


def use(out):
    with browser_page() as page:
        problems = []
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", problems.append)
        actions = {
            "open the page": lambda: page.goto(out.as_uri()),
            "go to another batch": lambda: page.select_option("#matrix select", "50"),
            "find the last task": lambda: page.fill("#traces input", f"t{TASKS - 1}"),
            "open a trace": lambda: page.locator("#matrix .cell").last.dispatch_event("click"),
        }
        for name, act in actions.items():
            start = time.perf_counter()
            act()
            page.wait_for_selector("body[data-ready]:not(:has([aria-busy]))")
            print(f"{name}: {time.perf_counter() - start:.2f} s")
        page.wait_for_selector("dialog .step pre")
        print(f"elements on the page: {page.locator('*').count():,}")
        assert not problems, problems


def main(folder):
    home, out = Home(folder), folder / "report.html"
    if not Path(home.store).exists():
        Synthesizer(Store(home.store), NAME).write(TASKS)
    for kind in ("traces", "transcripts"):
        sizes = [path.stat().st_size for path in Path(home.store, kind).iterdir()]
        print(f"{kind}: {len(sizes):,}, {sum(sizes) / 1e6:.0f} MB")
    seconds = build(folder, out)
    print(f"report: {out.stat().st_size / 1e6:.1f} MB")
    use(out)
    print(f"load average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    return seconds >= LIMIT_SECONDS


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(main(Path(sys.argv[1] if sys.argv[1:] else temporary).resolve()))
