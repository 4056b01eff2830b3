"""The rounds of proposals."""

import dagster as dg

from tthe.assets.metadata import as_table, counted, fenced, tokens
from tthe.assets.observation import proxy_signals
from tthe.assets.stage import Checks, Metadata, stage
from tthe.evolution import steps
from tthe.expectations.gates import CANDIDATE_GATES, candidate_facts
from tthe.runs.diffs import harness_diff
from tthe.runs.tables import CANDIDATE_SIGNALS, CANDIDATE_TRACES, CANDIDATES, CASES
from tthe.store.store import Partition

COLUMNS = {"name", "stance", "parents", "state", "reason"}


@stage(steps.review, CASES, "evolution", [proxy_signals])
def cases(partition: Partition) -> Metadata:
    """The judge's ruling on each task's answer."""
    return {"failing": sum(c.waiting for c in partition.read(CASES)), **tokens(partition, CASES)}


@stage(
    steps.propose,
    CANDIDATES,
    "evolution",
    [cases],
    Checks(CANDIDATE_GATES, candidate_facts),
)
def candidate_harnesses(partition: Partition) -> Metadata:
    """Each branch's proposal in each round, with its card, its gates and its traces."""
    rows = partition.read(CANDIDATES)
    harnesses = {row.name: row.harness or "" for row in rows}
    edits = [
        f"### {row.name} ({row.state})\n{fenced(row.card)}\n"
        + fenced(harness_diff(partition.store, harnesses[row.parent], row.harness), "diff")
        for row in rows
        if row.parent and row.harness
    ]
    return {
        "proposals": counted(row.state for row in rows[1:]),
        "candidates": as_table(row.model_dump(include=COLUMNS) for row in rows[1:]),
        "cards and diffs": dg.MetadataValue.md("\n\n".join(edits)),
        **tokens(partition, CANDIDATES, CANDIDATE_TRACES, CANDIDATE_SIGNALS),
    }
