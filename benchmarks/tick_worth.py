"""The judge's estimate beside the gain by gold, and how many random labels 30 ticks are worth.

    python -m benchmarks.tick_worth EXP TASKS [--home FOLDER] [--ids FILE] [--set KEY=VALUE]

EXP has been run, and TASKS is a file of labelled tasks that it has not seen. The seed and the
final harness answer them, and the judge rules where they differ: those calls are paid for, once.
The ticks are simulated from gold. Their worth is the number of tasks, drawn at random and
labelled, whose mean is as close to the gain on all of TASKS, by mean squared error.
"""

import argparse
import sys
from pathlib import Path
from statistics import fmean, variance

from tthe.comparison.correction import corrected_gain, picked
from tthe.comparison.estimate import judged_gain
from tthe.comparison.running import compare_in_stream, with_tasks
from tthe.experiment_file import load_experiment
from tthe.home import Home
from tthe.runs.history import head_of
from tthe.runs.registration import read_registration, row_task
from tthe.runs.session import open_session
from tthe.scoring.labels import Marker, labels_for

TICKS, DRAWS = 30, 1000


def labelled_pairs(session, file):
    """The pairs that have usable gold, and the lead on each by gold."""
    store, name = session.store, session.experiment.name
    seed, final = read_registration(store, name).seed_harness, head_of(store, name).latest.harness
    pairs = compare_in_stream(session, seed, final, str(file)).pairs
    tasks = [row_task(pair.task) for pair in pairs]
    marker = Marker(session, tasks, labels_for(session, tasks), remember=True)
    answers = {p.key: [(p.task.task_id, s.answer) for s in (p.before, p.after)] for p in pairs}
    grades = marker.grade(answer for both in answers.values() for answer in both)
    truth = {
        k: grades[new] - grades[old] for k, (old, new) in answers.items() if grades[old] is not None
    }
    return [pair for pair in pairs if pair.key in truth], truth


def describe(gain):
    return (
        f"{100 * gain.estimate:+.1f} (90% interval {100 * gain.low:+.1f} to {100 * gain.high:+.1f})"
    )


def worth(pairs, truth):
    """Over many draws of the sheet: the corrected gains, and what their error is worth."""
    gains = [
        corrected_gain(
            pairs, {p.key: truth[p.key] for p in picked(pairs, set(), TICKS, seed)}, seed
        )
        for seed in range(DRAWS)
    ]
    true_gain, spread = fmean(truth.values()), variance(truth.values())
    error = fmean((gain.estimate - true_gain) ** 2 for gain in gains)
    # The mean of n of N tasks, drawn without replacement, errs by spread * (1/n - 1/N).
    return gains, error**0.5, 1 / (error / spread + 1 / len(pairs)) if spread else len(pairs)


def main(given):
    experiment = with_tasks(load_experiment(given.experiment, given.set), given.tasks, given.ids)
    home = Home(given.home.resolve()) if given.home else None
    with open_session(experiment, home, lambda text: print(text, file=sys.stderr)) as session:
        pairs, truth = labelled_pairs(session, given.tasks)
    if len(pairs) < 2:
        sys.exit("There are too few labelled tasks, or the harness has not changed.")
    gold, changed = judged_gain(pairs, truth), sum(pair.changed for pair in pairs)
    gains, error, labels = worth(pairs, truth)
    covered = fmean(gain.low <= gold.estimate <= gain.high for gain in gains)
    print(f"{len(pairs)} labelled tasks, {changed} changed answers. Gains are in points.")
    print(f"by gold:      {describe(gold)}")
    print(f"by the judge: {describe(judged_gain(pairs, {}))}")
    print(f"with {TICKS} ticks simulated from gold, first draw: {describe(gains[0])}")
    print(f"over {DRAWS:,} draws: error {100 * error:.1f}, gold's gain covered in {covered:.0%}")
    print(
        f"{min(TICKS, changed)} picked ticks are worth {labels:.0f} random labels, of {len(pairs)}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", type=Path)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("--home", type=Path)
    parser.add_argument("--ids", type=Path, help="Only these of TASKS, as in `tasks.ids`.")
    parser.add_argument("--set", action="append", default=[])
    main(parser.parse_args())
