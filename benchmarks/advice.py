"""How often `compare`'s interval covers the true gain, and how often it advises to ship none.

    python -m benchmarks.advice [RUNS]

Judges and ticks are simulated. It fails if the corrected interval covers under 88% of the runs,
or if no true gain is shipped in over 5%. Without ticks, a biased judge is held to neither.
"""

import sys
from statistics import fmean

from tests.support.simulated_judges import JUDGES, World, decided, draw
from tthe.util.formatting import columns

TICKS = 30
WORLDS = [
    World(30, wins=0.15, losses=0.15),
    World(100, wins=0.15, losses=0.15),
    World(300, wins=0.15, losses=0.15),
    World(100, wins=0.25, losses=0.10),
    World(300, wins=0.55, losses=0.05),
]


def rates(world, judge, runs):
    """Covered, shipped and the interval's width: by the judge alone, then with ticks."""
    rows = []
    for seed in range(runs):
        pairs, truth = draw(world, judge, seed)
        rows.append([])
        for gain, advice in (decided(pairs, truth, ticks, seed) for ticks in (0, TICKS)):
            rows[-1] += [
                gain.low <= world.gain <= gain.high,
                advice == "ship",
                gain.high - gain.low,
            ]
    return [fmean(column) for column in zip(*rows, strict=True)]


def main(runs):
    rows, met = [], True
    for world in WORLDS:
        for name, judge in JUDGES.items():
            found = _, alone, _, covered, ticked, _ = rates(world, judge, runs)
            wrongly = max(ticked, alone * (name != "biased")) * (world.gain == 0)
            met &= covered >= 0.88 and wrongly <= 0.05
            rows.append([world.tasks, f"{world.gain:.0%}", name, *(f"{x:.1%}" for x in found)])
    measures = ["covered", "ship", "width"]
    ticked = [f"{TICKS} ticks: covered", *measures[1:]]
    print(columns(["tasks", "true gain", "judge", *measures, *ticked], rows))
    return not met


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 2000))
