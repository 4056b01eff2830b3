"""DS-1000's reference solutions: do they pass the grader, and what does `selfcheck` say of them?

TTHE_REFERENCE_DATA=... python -m benchmarks.code_references [LIBRARY...] [--set KEY=VALUE]
"""

import argparse
from collections import Counter
from collections.abc import Sequence

from benchmarks.code_data import opened
from tthe.domains.datascience.runner import FAILED, RAN, UNCHECKED
from tthe.domains.loading import chosen_records
from tthe.runs.session import Session
from tthe.scoring.labels import grader_of
from tthe.tasks.types import Record
from tthe.util.concurrency import gather


def examine(session: Session, record: Record) -> list[str]:
    """What to count for one reference. Anything amiss is printed."""
    domain, grader = session.domain, grader_of(session)
    task, label = domain.task(record), grader.label(record)
    if fault := grader.fault(task, label):
        print(f"  {task.id}: {fault[:200]}")
        return ["references"]
    reference = str(grader.reference(task, label))
    outcome = domain.outcome(task, reference)
    doubts = [s for s in domain.signals(task, reference, outcome) if s.passed is False]
    for signal in doubts:
        print(f"  {task.id}: passes, but {signal.name} says: {signal.detail[:200]}")
    return ["references", "pass", outcome.data["status"], *(signal.name for signal in doubts)]


def report(name: str, counts: Counter[str]) -> None:
    columns = ("references", "pass", RAN, UNCHECKED, FAILED, "contract", "supplied_variables")
    print(f"{name}: {', '.join(f'{column} {counts[column]}' for column in columns)}", flush=True)


def measure(session: Session, libraries: Sequence[str]) -> None:
    records, total = chosen_records(session.domain), Counter[str]()
    for library in libraries or dict.fromkeys(record.values["library"] for record in records):
        own = [record for record in records if record.values["library"] == library]
        found = gather(lambda record: examine(session, record), own, width=4)
        counts = Counter(name for names in found for name in names)
        report(library, counts)
        total += counts
    report("All", total)
    print(f"selfcheck calls {total[FAILED] / total['pass']:.1%} of the passing references failed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", nargs="*")
    parser.add_argument("--set", action="append", default=[])
    arguments = parser.parse_args()
    with opened("datascience", overrides=arguments.set) as session:
        measure(session, arguments.libraries)


if __name__ == "__main__":
    main()
