"""How often the default search commits on noise, and how often it finds a real gain.

    python -m benchmarks.acceptance [RUNS]

Whole runs of three batches against a scripted model, whose scores say nothing about accuracy.
"""

import os
import sys
import tempfile
from pathlib import Path

from tests.support import parcels
from tests.support.running import evolve
from tests.support.scripted.agents import opening, submit
from tests.support.scripted.server import ScriptedServer
from tthe.util.values import digest

NOISES = {"uniform": lambda dice: dice.random(), "0.1 or 0.9": lambda dice: dice.choice([0.1, 0.9])}


def changes(model, seed, runs):
    """For each run, whether each batch changed the harness."""
    with ScriptedServer(model) as server:
        for run in range(runs):
            with tempfile.TemporaryDirectory() as folder:
                path = parcels.experiment(Path(folder), server.url, seed, run=run)
                batches = evolve(path, home=Path(folder) / "home").batches
                yield [batch.committed != batch.incoming for batch in batches]


def no_better(request):
    return submit(parcels.harness(50, salt=digest(opening(request))[0]))


def main(runs):
    os.environ["ANTHROPIC_API_KEY"] = "dummy"
    for name, draw in NOISES.items():
        model = parcels.model(no_better, adjudicator=parcels.noisy_judge(draw))
        commits = sum(map(sum, changes(model, parcels.harness(50, salt="z"), runs)))
        print(f"A judge of pure noise ({name}): {commits} commits in {3 * runs} batches")
    for before in (40, 80):
        model = parcels.model(lambda _, skill=before + 20: submit(parcels.harness(skill)))
        found = sum(map(any, changes(model, parcels.harness(before), runs)))
        print(f"A gain from {before}% to {before + 20}%: committed in {found} of {runs} runs")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 40)
