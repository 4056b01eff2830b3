"""The gap that the `signals` judge closes on SQL, beside majority voting.

    TTHE_REFERENCE_DATA=... python -m benchmarks.sql_selection

It uses BIRD alone, because the signals were chosen with Spider's answers in view.
"""

import os
import tempfile
from pathlib import Path

from benchmarks.gap_closed import Pool, Recorded, by_judge, measure, report
from tthe.domains.loading import load_tasks
from tthe.experiment_file import build_experiment
from tthe.home import Home
from tthe.runs.session import open_session

BEST_SYSTEMS = 7
EXPERIMENT = {
    "name": "selection",
    "domain": "sql",
    "tasks": {"path": "dev.json", "databases": "dev_databases"},
    "model": {"name": "never-called", "base_url": "http://127.0.0.1:1"},
    "judge": {"kind": "signals"},
}


def main(bird: Path) -> None:
    recorded = Recorded.read(bird / "answers.jsonl")
    with (
        tempfile.TemporaryDirectory() as home,
        open_session(build_experiment(EXPERIMENT, bird), Home(Path(home))) as session,
    ):
        tasks, ranked = load_tasks(session.domain), recorded.ranked()
        hard = [task for task in tasks if not recorded.scores[ranked[BEST_SYSTEMS]][task.id]]
        for systems, chosen in [(ranked[:BEST_SYSTEMS], hard), (ranked, tasks)]:
            pool = Pool.of(session, recorded, systems, chosen)
            title = f"The best {len(systems)} systems on {len(chosen)} questions"
            print(report(title, measure(pool, {"signals": by_judge(session)})))


if __name__ == "__main__":
    main(Path(os.environ["TTHE_REFERENCE_DATA"]).resolve() / "bird")
