"""The tables that a batch writes."""

from typing import Any

from tthe.runs import rows
from tthe.store.tables import Table

BATCH_TASKS = Table("batch_tasks", rows.TaskRow)
INCOMING = Table("incoming_harness", rows.Incoming)
TRACES = Table("traces", rows.Solve)
SIGNALS = Table("proxy_signals", rows.Evidence)
CASES = Table("cases", rows.Case)
"""The review: the batch's cases, and earlier ones whose feedback came late."""
CANDIDATES = Table("candidate_harnesses", rows.CandidateRow)
CANDIDATE_TRACES = Table("candidate_traces", rows.Solve)
CANDIDATE_SIGNALS = Table("candidate_signals", rows.Evidence)
CANDIDATE_CASES = Table("candidate_cases", rows.Case)
"""The cases that the search changed."""
CASEBOOK = Table("casebook", rows.Case)
"""The latest cases as the batch leaves them, which is all that the next one reads."""
VERDICTS = Table("judge_verdicts", rows.Verdict)
COMMITS = Table("committed_harness", rows.Commit)
SEED_TRACES = Table("seed_traces", rows.Solve)

BEHIND_A_COMMIT: tuple[Table[Any], ...] = (
    BATCH_TASKS,
    INCOMING,
    TRACES,
    SIGNALS,
    CASES,
    CANDIDATES,
    CANDIDATE_TRACES,
    CANDIDATE_SIGNALS,
    CANDIDATE_CASES,
    VERDICTS,
)
