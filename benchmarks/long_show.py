"""How long `tthe show` takes on 1,000 batches, and `tthe compare` on 5,000 fresh tasks.

    python -m benchmarks.long_show [show | compare] [FOLDER]

The long run's store is synthetic, with a search in every tenth batch. With FOLDER it is kept there
and used again. `compare` has an instant scripted model, and is set beside `tthe solve`, which runs
one harness on the same tasks. Times are of whole commands. It fails if `show` takes 2 s or more.
"""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support import lessons
from tests.support.running import command, compile_as_installed, evolve
from tests.support.scripted.server import ScriptedServer
from tests.support.synthetic_run import BATCH_SIZE, Synthesizer
from tthe.home import Home
from tthe.store.store import Store

BATCHES, TASKS, LIMIT_SECONDS = 1000, 5000, 2


def timed(what, home, *arguments):
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    variables = {**os.environ, "TTHE_HOME": str(home)}
    subprocess.run(command(*arguments), env=variables, check=True, stdout=subprocess.DEVNULL)
    seconds, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(f"{what}: {seconds:.1f} s, {cpu:.1f} s of CPU", flush=True)
    return seconds


def show(folder):
    home = Home(folder)
    if not Path(home.store).exists():
        Synthesizer(Store(home.store), "long", 2, 2, search_every=10).write(BATCHES * BATCH_SIZE)
    for kept in ("state", "store/digests", "store/gold/digests"):
        shutil.rmtree(folder / kept, ignore_errors=True)
    timed("show, with nothing kept, as once after an upgrade", folder, "show", "long")
    shutil.rmtree(home.state / "overviews")
    timed("show, from each batch's digests, as after a new commit", folder, "show", "long")
    return timed("show, as after `tthe run`", folder, "show", "long") >= LIMIT_SECONDS


def compare(folder):
    os.environ["ANTHROPIC_API_KEY"], home = "dummy-key-for-tests", folder / "lessons"
    with ScriptedServer(lessons.model()) as server:
        evolve(path := lessons.write_lessons(folder, server.url, 9), home=home)
        fresh, other = (
            lessons.write_tasks(folder / f"{name}.json", range(start, start + TASKS))
            for name, start in (("fresh", 100_000), ("other", 200_000))
        )
        timed("solve, one harness", home, "solve", path, "--set", f"tasks.path={other}")
        timed("compare, a third of the answers changed", home, "compare", path, "--tasks", fresh)
        timed("compare again", home, "compare", path, "--tasks", fresh)
        timed("report", home, "report", path, "--out", folder / "report.html")


if __name__ == "__main__":
    compile_as_installed()
    with tempfile.TemporaryDirectory() as temporary:
        measure = {"show": show, "compare": compare}[sys.argv[1] if sys.argv[1:] else "show"]
        sys.exit(measure(Path(sys.argv[2] if sys.argv[2:] else temporary).resolve()))
