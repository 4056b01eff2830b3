"""The gates: on a batch before it evolves, and on each candidate. None of them sees gold."""

from tthe.evolution.steps import untraced_tasks
from tthe.expectations.suite import Check, Facts, Suite
from tthe.runs.history import current_links
from tthe.runs.session import Session
from tthe.runs.tables import BATCH_TASKS, CANDIDATES

PREDECESSOR = Suite(
    [Check("predecessor_committed", "Every earlier batch has a current commit.", "blocking")]
)
TRACES = Suite(
    [Check("traces_complete", "The incoming harness has a trace on every task.", "blocking")]
)
CANDIDATE_GATES = Suite(
    [
        Check("submitted", "The proposer submitted a harness.", "warning"),
        Check("loads", "A candidate that does not load is out.", "warning"),
        Check("keeps_contract", "Out unless `solve(task, ctx)` returns text.", "warning"),
        Check("terminates", "Out if it times out where its parent did not.", "warning"),
        Check("no_more_crashes", "Out if it fails on more tasks than its parent.", "warning"),
        Check(
            "does_not_embed_batch", "Out if it holds the batch's ids, text or answers.", "warning"
        ),
        Check("changes_something", "A candidate that changes nothing is marked.", "warning"),
    ]
)


def predecessor_facts(session: Session, batch: int) -> Facts:
    committed = len(current_links(session.store, session.experiment.name))
    problem = f"batch {committed} has no current commit" if committed < batch else None
    return [{"subject": f"batch {batch}", "predecessor_committed": problem}]


def trace_facts(session: Session, batch: int) -> Facts:
    partition = session.partition(batch)
    missing = dict.fromkeys(untraced_tasks(partition), "no trace")
    ids = [row.task_id for row in partition.read(BATCH_TASKS)]
    return [{"subject": task_id, "traces_complete": missing.get(task_id)} for task_id in ids]


def candidate_facts(session: Session, batch: int) -> Facts:
    partition = session.partition(batch)
    return [
        {
            "subject": row.name,
            "submitted": row.reason if row.state == "failed" else None,
            **{gate.name: gate.detail for gate in row.gates if not gate.passed},
        }
        for row in partition.read(CANDIDATES)
    ]
