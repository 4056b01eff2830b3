"""How often simulated studies are called "better", with no true effect and with a real one.

    python -m benchmarks.study_power

Each task has its own chance of being solved. A run of the evolved arm shifts all chances by the
gain, plus that run's luck. The verdict is the product's own.
"""

import sys

import numpy as np

from tthe.scoring.statistics import paired_interval

STUDIES, SEEDS, TASKS, RUN_DEVIATION = 2000, 3, 200, 0.03
WORLDS = {
    "tasks of middling difficulty, independent draws": {},
    "arms share their draws, as through the cache": {"shared": True},
    "evolution helps some tasks and hurts others": {"task_deviation": 0.15},
    "tasks come in pairs of paraphrases": {"shared": True, "task_deviation": 0.15, "copies": 2},
}


def share_better(gain, studies=STUDIES, shared=False, task_deviation=0.0, copies=1):
    random, size = np.random.default_rng(0), TASKS // copies
    ids = [str(number) for number in range(TASKS)]
    groups = {key: str(int(key) // copies) for key in ids}

    def runs(solved):
        return [dict(zip(ids, row, strict=True)) for row in solved.repeat(copies, 1).tolist()]

    def is_better():
        chance = random.uniform(0.15, 0.7, size)
        effect = random.choice([-task_deviation, task_deviation], size)
        shift = gain + effect + random.normal(0, RUN_DEVIATION, (SEEDS, 1))
        first, second = random.random((2, SEEDS, size))
        seed, evolved = 1 * (first < chance), 1 * ((first if shared else second) < chance + shift)
        return paired_interval(runs(evolved), runs(seed), groups).conclusion == "better"

    return sum(is_better() for _ in range(studies)) / studies


def main():
    failed = False
    for world, settings in WORLDS.items():
        false_alarms, power = share_better(0, **settings), share_better(0.15, **settings)
        print(f"{world}: no effect {false_alarms:.1%}, 15-point gain {power:.1%}", flush=True)
        failed |= false_alarms > 0.07 or power < 0.8
    return failed


if __name__ == "__main__":
    sys.exit(main())
