"""The gap that the `signals` judge closes in the code domains, beside majority voting.

    TTHE_REFERENCE_DATA=... python -m benchmarks.code_selection [DOMAIN...] [--libraries ...]

Nothing is fitted: the judge halves an answer's agreement for each signal that fails.
LiveCodeBench's answers have recorded grades. DS-1000's are graded here, since only some have one.
"""

import argparse
from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

from benchmarks.code_data import FILES, answers_file, opened
from benchmarks.gap_closed import Pool, Recorded, by_judge, measure, report
from tthe.domains.evidence import FAILED
from tthe.domains.loading import load_tasks
from tthe.evolution.candidates import Candidate
from tthe.runs.session import Session
from tthe.scoring.labels import Marker, labels_for
from tthe.tasks.types import Task


def not_failed(candidates: Sequence[Candidate], task: Task) -> list[float]:
    """Passes the public tests, or does not fail `selfcheck`."""
    return [candidate.outcome(task.id) != FAILED for candidate in candidates]


def graded(session: Session, recorded: Recorded, tasks: Sequence[Task]) -> list[Task]:
    """Fills in the scores, and returns the tasks whose gold works."""
    marker = Marker(session, tasks, labels_for(session, tasks), remember=True)
    sound = [task for task in tasks if not marker.faults[task.id]]
    for system, answers in recorded.answers.items():
        grades = marker.grade((task.id, answers[task.id]) for task in sound)
        recorded.scores[system] = {task_id: score or 0 for (task_id, _), score in grades.items()}
    return sound


def grouping(pool: Pool) -> str:
    """How often outcomes tell apart two answers of which neither has visibly failed."""
    apart: dict[bool, list[bool]] = {True: [], False: []}
    for task in pool.tasks:
        running = [
            candidate for candidate in pool.candidates if candidate.outcome(task.id) != FAILED
        ]
        for one, other in combinations(running, 2):
            if any(grades := pool.truth([one, other], task)):
                apart[all(grades)].append(one.outcome(task.id) != other.outcome(task.id))
    return (
        f"  Told apart: {sum(apart[False])} of {len(apart[False])} pairs of a right and a wrong "
        f"answer, and {sum(apart[True])} of {len(apart[True])} pairs of right answers"
    )


def doubts(pool: Pool) -> str:
    """How many right and how many wrong answers each signal fails."""
    counts = Counter(
        (name, bool(pool.scores[candidate.name][task_id]))
        for candidate in pool.candidates
        for task_id, attempt in candidate.attempts.items()
        for name in ("all", *(s.name for s in attempt.evidence.signals if s.passed is False))
    )
    names = sorted({name for name, _ in counts})
    listed = (f"{name} {counts[name, True]}/{counts[name, False]}" for name in names)
    return f"  Right/wrong answers, and those that a signal fails: {', '.join(listed)}"


def measure_domain(session: Session, libraries: Sequence[str]) -> None:
    domain = session.experiment.domain
    recorded, tasks = Recorded.read(answers_file(domain)), load_tasks(session.domain)
    if domain == "datascience":
        tasks = [task for task in tasks if not libraries or task.fields["library"] in libraries]
        tasks = graded(session, recorded, tasks)
    pool = Pool.of(session, recorded, recorded.ranked(), tasks)
    rules = {"not failed": not_failed, "signals judge": by_judge(session)}
    title = f"{domain}: {len(tasks)} tasks, {len(pool.candidates)} systems"
    print(report(title, measure(pool, rules, lambda task: task.group or task.id)))
    print(grouping(pool), doubts(pool), sep="\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("domains", nargs="*", default=list(FILES))
    parser.add_argument("--libraries", nargs="*", default=[], help="of DS-1000; default: all")
    parser.add_argument("--home", type=Path, help="keeps outcomes and grades for the next time")
    parser.add_argument("--set", action="append", default=[])
    arguments = parser.parse_args()
    for domain in arguments.domains:
        with opened(domain, overrides=arguments.set, home=arguments.home) as session:
            measure_domain(session, arguments.libraries)


if __name__ == "__main__":
    main()
