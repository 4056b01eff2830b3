"""The rounds of proposals."""

import dagster as dg

from tthe.assets import measurements
from tthe.assets.checks import Checks
from tthe.assets.intake import origin
from tthe.assets.metadata import as_table, fenced, tally, tokens
from tthe.assets.review import cases
from tthe.assets.stage import Metadata, stage
from tthe.evolution import steps
from tthe.runs.diffs import harness_diff
from tthe.runs.tables import CANDIDATE_CASES, CANDIDATE_SIGNALS, CANDIDATE_TRACES, CANDIDATES
from tthe.store.store import Partition

COLUMNS = {"name", "stance", "parents", "state", "reason"}


@stage(
    steps.propose,
    CANDIDATES,
    "evolution",
    after=[cases],
    checks=[Checks("search", measurements.candidates)],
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
        "proposals": tally(row.state for row in rows[1:]),
        "candidates": as_table(row.model_dump(include=COLUMNS) for row in rows[1:]),
        "gates": as_table(
            {"candidate": row.name, "gate": gate.name, "found": gate.detail}
            for row in rows
            for gate in row.gates
            if not gate.passed
        ),
        "cards and diffs": dg.MetadataValue.md("\n\n".join(edits)),
        **origin(partition),
        **tokens(partition, CANDIDATES, CANDIDATE_TRACES, CANDIDATE_SIGNALS, CANDIDATE_CASES),
    }
