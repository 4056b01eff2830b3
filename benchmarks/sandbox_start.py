"""What a guest costs, against a fresh unconfined `python` that does the same.

python -m benchmarks.sandbox_start [--kind docker] [--image IMAGE] [--packages pandas]
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from tthe.experiment.harness import SandboxSettings
from tthe.sandboxes.base import Environment, Program, Quota, Sandbox
from tthe.sandboxes.choose import open_sandbox
from tthe.sandboxes.environments import find_python, local_packages
from tthe.util.concurrency import WIDTH, gather


def cpu_seconds() -> float:
    """Of this process and of those that it has waited for, which leaves out containers."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def milliseconds_each(work: Callable[[], object], count: int, width: int) -> float:
    start = time.perf_counter()
    gather(lambda _: work(), range(count), width)
    return (time.perf_counter() - start) / count * 1000


def guest(sandbox: Sandbox, program: Program) -> None:
    with sandbox.start(program, Quota()) as running:
        running.send("hello")
        assert running.receive(60) == "hello"


def fresh_python(packages: tuple[str, ...]) -> Callable[[], object]:
    folder = local_packages(packages, find_python(None))
    command = [sys.executable, "-S", "-c", f"import {', '.join(('json', *packages))}"]
    return lambda: subprocess.run(command, env={"PYTHONPATH": str(folder or "")}, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kind", choices=["process", "docker"], default="process")
    parser.add_argument("--image")
    parser.add_argument("--packages", nargs="*", default=[], help="installed, and imported by name")
    parser.add_argument("--guests", type=int, default=500)
    given = parser.parse_args()
    packages = tuple(given.packages)
    fresh = milliseconds_each(fresh_python(packages), 20, 1)
    print(f"a fresh python: {fresh:.1f} ms")
    before = cpu_seconds()
    settings = SandboxSettings(kind=given.kind, image=given.image)
    with tempfile.TemporaryDirectory() as folder, closing(open_sandbox(settings)) as sandbox:
        module = Path(folder, "echo.py")
        module.write_text("def main(channel):\n    channel.send(channel.receive())\n")
        program = Program(module, Environment(packages) if packages else None, packages)
        print(f"the first guest: {milliseconds_each(lambda: guest(sandbox, program), 1, 1):.0f} ms")
        for width in (1, WIDTH):
            each = milliseconds_each(lambda: guest(sandbox, program), given.guests, width)
            print(f"{width} at a time: {each:.1f} ms a guest, {fresh / each:.1f} times as fast")
    if given.kind == "process":
        each = (cpu_seconds() - before) / (2 * given.guests + 1) * 1000
        print(f"CPU of host, warden, parent and guest together: {each:.1f} ms a guest")


if __name__ == "__main__":
    main()
