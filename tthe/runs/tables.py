"""The tables that a batch writes."""

from typing import Any

from tthe.runs import rows
from tthe.store.tables import Table

BATCH_TASKS = Table("batch_tasks", rows.TaskRow)
INCOMING = Table("incoming_harness", rows.Incoming)
TRACES = Table("traces", rows.Solve)
SIGNALS = Table("proxy_signals", rows.Evidence)
CANDIDATES = Table("candidate_harnesses", rows.Candidate)
CANDIDATE_TRACES = Table("candidate_traces", rows.Solve)
CANDIDATE_SIGNALS = Table("candidate_signals", rows.Evidence)
VERDICTS = Table("judge_verdicts", rows.Verdict)
COMMITS = Table("committed_harness", rows.Commit)
SEED_TRACES = Table("seed_traces", rows.Solve)

BEHIND_A_COMMIT: tuple[Table[Any], ...] = (
    BATCH_TASKS,
    INCOMING,
    TRACES,
    SIGNALS,
    CANDIDATES,
    CANDIDATE_TRACES,
    CANDIDATE_SIGNALS,
    VERDICTS,
)
