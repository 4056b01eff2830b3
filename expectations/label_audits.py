"""The label audits. They run after the commit, and nothing that evolves a harness reads them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from tthe.evolution.steps import batch_tasks
from tthe.expectations.suite import Check, Facts, Suite
from tthe.runs.registration import stream_of
from tthe.runs.session import Session
from tthe.runs.tables import BEHIND_A_COMMIT, COMMITS
from tthe.scoring.labels import read_labels
from tthe.scoring.score import current_scores
from tthe.scoring.tables import GOLD_CHECKS, LABELS
from tthe.store.store import Partition
from tthe.store.tables import Table
from tthe.study.plan import read_duties
from tthe.tasks.types import Task
from tthe.util.values import digest

LABEL_AUDITS = Suite(
    [
        Check("one_label_per_task", "Every task has at most one label.", "warning"),
        Check("no_orphan_labels", "Every label belongs to a task of the stream.", "warning"),
        Check("gold_passes_grader", "Gold runs and passes its own grader.", "warning"),
        Check("no_duplicate_tasks", "No task stands twice in the stream.", "warning"),
        Check("no_gold_upstream", "No table behind the commit has a gold column.", "blocking"),
        Check("scores_match_commit", "The scores are those of the committed hash.", "blocking"),
    ]
)


def label_facts(session: Session, batch: int) -> Facts:
    partition = session.partition(batch)
    partition = partition.as_of(partition.one(COMMITS))
    orphans = partial(_announced, session, "no_orphan_labels", _orphans(session))
    return [
        *_announced(session, "no_duplicate_tasks", _task_facts(session, partition)),
        *session.once("orphans", orphans),
        *(_table_fact(partition, table) for table in BEHIND_A_COMMIT),
        {"subject": "gold_scores", "scores_match_commit": _mismatch(partition)},
    ]


def _announced(session: Session, check: str, facts: Iterable[dict[str, Any]]) -> Facts:
    """A run's summary lists broken gold, but these would show only in Dagster."""
    rows = list(facts)
    if found := [f"{row['subject']}: {row[check]}" for row in rows if row[check]]:
        more = f" and {len(found) - 5} more" * (len(found) > 5)
        session.notify(f"Label audit {check}: {'; '.join(found[:5])}{more}.")
    return rows


def _content(task: Task) -> str:
    return digest(task.prompt.casefold().split(), dict(task.fields))


def _first_ids(session: Session) -> dict[str, str]:
    return {_content(t): t.id for tasks in reversed(stream_of(session)) for t in reversed(tasks)}


def _task_facts(session: Session, partition: Partition) -> Iterator[dict[str, Any]]:
    counts = Counter(label.task_id for label in partition.read(LABELS))
    faults = {check.task_id: check.fault for check in partition.read(GOLD_CHECKS)}
    first_ids = session.once("first ids", lambda: _first_ids(session))
    for task in batch_tasks(partition):
        several, first = counts[task.id] > 1, first_ids[_content(task)]
        yield {
            "subject": task.id,
            "one_label_per_task": f"{counts[task.id]} labels" if several else None,
            "gold_passes_grader": None if several else faults.get(task.id),
            "no_duplicate_tasks": f"it repeats task {first}" if first != task.id else None,
        }


def _orphans(session: Session) -> Iterator[dict[str, Any]]:
    hashes = {task.id: task.hash for tasks in stream_of(session) for task in tasks}
    held_out = read_duties(session.store, session.experiment.name).held_out
    hashes |= {row.task_id: row.task_hash for row in held_out}
    for task_id, labelled in read_labels(session).items():
        if hashes.get(task_id) != labelled.task.hash:
            problem = "its task was edited" if task_id in hashes else "no such task in the stream"
            yield {"subject": task_id, "no_orphan_labels": problem}


def _table_fact(partition: Partition, table: Table[Any]) -> dict[str, Any]:
    """Reads the stored file's own columns. Whatever derives from gold is named `gold...`."""
    data = partition.revisions(table).get(partition.file(table) or "")
    schema = pq.ParquetFile(pa.BufferReader(data)).schema
    paths = [schema.column(index).path for index in range(len(schema))]
    found = [
        path
        for path in paths
        if "gold" in path or path.partition(".")[0] not in table.row.model_fields
    ]
    return {"subject": table.name, "no_gold_upstream": ", ".join(found) or None}


def _mismatch(partition: Partition) -> str | None:
    commit, scores = partition.one(COMMITS), current_scores(partition)
    if scores is None:
        return "they were made for another commit or other labels"
    for kind, harness in (("prequential", commit.incoming), ("transductive", commit.committed)):
        if {row.harness for row in scores if row.kind == kind} != {harness}:
            return f"the {kind} scores are not those of {harness[:12]}"
    return None
