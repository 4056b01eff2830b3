"""unpack: write SET's experiment.toml, and the harness folders seed/ and evolved/.
evolve: evolve on the stream, without its labels, into evolved/.
stream: score that run on its stream, and the runs in --others against it.
nearest: write nearest/, the seed with the evolved harness's examples.
gepa:   optimise the seed with GEPA and the true labels, into gepa/ (intents; pip install gepa).
test:   score frozen harnesses on the test set, with paired intervals.
keep:   copy evolved/ into the repository, with its cases by task id.
"""

import argparse
from pathlib import Path

from benchmarks.gain import controls, measuring, sets

ACTIONS = ("unpack", "evolve", "stream", "nearest", "gepa", "test", "keep")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("action", choices=ACTIONS)
    parser.add_argument("name", metavar="SET", choices=sets.SETS)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--solver", default="http://127.0.0.1:8401/v1")
    parser.add_argument("--teacher", default="http://127.0.0.1:8400", help="a Messages endpoint")
    parser.add_argument("--proposer", help="another one, for proposers")
    parser.add_argument("--tasks", type=int, help="evolve on only the first so many")
    parser.add_argument("--harnesses", nargs="+", default=["seed", "evolved"])
    parser.add_argument("--others", nargs="+", type=Path, default=[])
    parser.add_argument("--set", dest="overrides", action="append", default=[])
    given = parser.parse_args()
    name, folder = given.name, given.out.resolve()
    roles = measuring.teacher("teacher", given.teacher)
    roles += measuring.teacher("proposer", given.proposer or given.teacher)
    if given.action == "unpack":
        sets.unpack(name, folder, given.solver)
    elif given.action == "nearest":
        controls.write_nearest(folder)
    elif given.action == "gepa":
        sets.write_experiment(name, folder, given.solver)
        controls.run_gepa(folder, roles + given.overrides)
    elif given.action == "evolve":
        sets.write_experiment(name, folder, given.solver)
        measuring.evolve(name, folder, roles + given.overrides, given.tasks)
    elif given.action == "stream":
        measuring.stream(folder, given.others)
    elif given.action == "test":
        measuring.test(name, folder, given.harnesses, given.overrides)
    else:
        sets.keep(name, folder)


if __name__ == "__main__":
    main()
