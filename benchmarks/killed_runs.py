"""Runs killed with SIGKILL at seeded random moments must resume to an unbroken run's commits.

python -m benchmarks.killed_runs [--runs 20] [--first-seed 0]

The model is scripted. The first failed check ends the benchmark with its assertion.
"""

import argparse
import json
import os
import resource
import tempfile
from pathlib import Path

from tests.support.killing import MEASURES, kill_and_resume
from tests.support.safety import KEY, Unbroken, open_trial

OWN_SHARE_OF_CPU = 0.75
"""The measured total includes the sandbox's processes, and the moments do not."""


def run_unbroken(folder: Path) -> tuple[Unbroken, dict[str, float]]:
    with open_trial(folder) as trial, trial.started() as process:
        output, errors = process.communicate()
        assert process.returncode == 0, errors
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Unbroken(trial, json.loads(output)), {
        "requests": len(trial.server.requests),
        "files": len(trial.files()),
        "CPU seconds": OWN_SHARE_OF_CPU * (usage.ru_utime + usage.ru_stime),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    given = parser.parse_args()
    seeds = range(given.first_seed, given.first_seed + given.runs)
    os.environ["ANTHROPIC_API_KEY"] = KEY
    with tempfile.TemporaryDirectory() as name:
        unbroken, wholes = run_unbroken(Path(name, "unbroken"))
        print("unbroken:", ", ".join(f"{whole:.0f} {what}" for what, whole in wholes.items()))
        for seed in seeds:
            measure = list(MEASURES)[seed % len(MEASURES)]
            kill = kill_and_resume(Path(name, str(seed)), unbroken, seed, measure, wholes[measure])
            print(
                f"seed {seed}: killed at {kill.moment} with {kill.processes} child processes; "
                f"{kill.repeated} of {kill.sent} requests repeated",
                flush=True,
            )
    print(f"All {len(seeds)} runs resumed to the same commits and scores, and left no process.")


if __name__ == "__main__":
    main()
