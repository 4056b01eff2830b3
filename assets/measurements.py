"""What the checks before a commit are given. None of it comes from gold."""

from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq

from tthe.evolution.steps import PINNED
from tthe.expectations.engine import Frame
from tthe.harness.stored import get_harness
from tthe.runs import tables
from tthe.runs.history import head_of
from tthe.runs.session import Session


def task_ids(session: Session, batch: int) -> Frame:
    return [{"task_id": row.task_id} for row in session.partition(batch).read(tables.BATCH_TASKS)]


def predecessor(session: Session, batch: int) -> Frame:
    committed = head_of(session.store, session.experiment.name).batches
    return [
        {
            "earlier_batches_without_commit": max(0, batch - committed),
            "earlier_batches_without_commit_note": f"batch {committed} has no current commit",
        }
    ]


def trace_counts(session: Session, batch: int) -> Frame:
    partition = session.partition(batch)
    harness = partition.one(tables.INCOMING).harness
    counts = Counter(row.task_id for row in partition.read(tables.TRACES) if row.harness == harness)
    ids = [row.task_id for row in partition.read(tables.BATCH_TASKS)]
    return [{"subject": f"task {task_id}", "traces": counts[task_id]} for task_id in ids]


def cases(session: Session, batch: int) -> Frame:
    partition, frame = session.partition(batch), []
    rows = partition.read(tables.CASES)
    counts, found = Counter(case.task_id for case in rows), {case.task_id: case for case in rows}
    for task in partition.read(tables.BATCH_TASKS):
        case = found.get(task.task_id)
        beliefs = [belief.belief for belief in case.beliefs] if case else []
        frame.append(
            {
                "subject": f"task {task.task_id}",
                "cases": counts[task.task_id],
                "cases_due": int(session.experiment.reviews),
                "lowest_belief": min(beliefs, default=None),
                "highest_belief": max(beliefs, default=None),
                "ruling_failed": bool(case.failure) if case and (beliefs or case.failure) else None,
                "ruling_failed_note": case and case.failure,
            }
        )
    return frame


def candidates(session: Session, batch: int) -> Frame:
    partition = session.partition(batch)
    solves = partition.read(tables.TRACES) + partition.read(tables.CANDIDATE_TRACES)
    signals = partition.read(tables.SIGNALS) + partition.read(tables.CANDIDATE_SIGNALS)
    examined = {(row.harness, row.task_id) for row in signals}
    lacking = Counter(row.harness for row in solves if (row.harness, row.task_id) not in examined)
    return [
        {
            "subject": row.name,
            "answers_without_signals": lacking[row.harness or ""],
            "submitted": row.state != "failed" if row.round else None,
            "submitted_note": row.reason,
        }
        for row in partition.read(tables.CANDIDATES)
    ]


def winner(session: Session, batch: int) -> Frame:
    partition = session.partition(batch)
    verdict = partition.one(tables.VERDICTS)
    states = {row.name: row.state for row in partition.read(tables.CANDIDATES)}
    state, failed = states.get(verdict.winner, "unknown"), verdict.failed
    notes = {"judge_failed_note": verdict.reason}
    return [{"subject": verdict.winner, "state": state, "judge_failed": failed, **notes}]


def stored_columns(session: Session, batch: int) -> Frame:
    """From the files themselves. Whatever derives from gold is named `gold...`."""
    partition, frame = session.partition(batch), []
    for table in PINNED:
        data = partition.revisions(table).get(partition.file(table) or "")
        schema = pq.ParquetFile(pa.BufferReader(data)).schema
        paths = [schema.column(index).path for index in range(len(schema))]
        undeclared = [p for p in paths if p.partition(".")[0] not in table.row.model_fields]
        frame.append(
            {
                "subject": table.name,
                "stored_columns": " ".join(paths),
                "stored_columns_note": ", ".join(path for path in paths if "gold" in path),
                "undeclared_columns": len(undeclared),
                "undeclared_columns_note": ", ".join(undeclared),
            }
        )
    return frame


def winning_answers(session: Session, batch: int) -> Frame:
    """For a user's own suite, so the columns are documented."""
    partition = session.partition(batch)
    name, incoming = partition.one(tables.VERDICTS).winner, partition.one(tables.INCOMING).harness
    harness = next((r.harness for r in partition.read(tables.CANDIDATES) if r.name == name), None)
    source = get_harness(session.store, harness or incoming).listing()
    solves = partition.read(tables.TRACES) + partition.read(tables.CANDIDATE_TRACES)
    found = {(row.harness, row.task_id): row for row in solves}
    return [
        {
            "subject": f"task {task.task_id}",
            **task.model_dump(include={"task_id", "prompt", "group"}),
            "is_new": harness != incoming,
            "lines": len(source.splitlines()),
            "answer": after.answer,
            "status": after.status,
            "tokens": sum(usage.tokens for usage in after.usage),
            "previous_answer": before.answer,
            "previous_status": before.status,
            "previous_tokens": sum(usage.tokens for usage in before.usage),
        }
        for task in partition.read(tables.BATCH_TASKS)
        if (after := found.get((harness or incoming, task.task_id)))
        and (before := found.get((incoming, task.task_id)))
    ]
