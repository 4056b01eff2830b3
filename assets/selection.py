"""The verdict, and the commit that follows from it."""

from tthe.assets import measurements
from tthe.assets.candidates import candidate_harnesses
from tthe.assets.checks import Checks, OwnChecks
from tthe.assets.intake import origin
from tthe.assets.metadata import as_block, as_table, link_to, tokens
from tthe.assets.stage import Metadata, stage
from tthe.evolution import steps
from tthe.evolution.propose.memory import lineage
from tthe.runs.diffs import harness_diff
from tthe.runs.tables import CANDIDATES, COMMITS, VERDICTS
from tthe.store.store import Partition


@stage(
    steps.judge,
    VERDICTS,
    "evolution",
    after=[candidate_harnesses],
    checks=[
        Checks("verdict", measurements.winner),
        Checks("columns", measurements.stored_columns),
        OwnChecks(measurements.winning_answers),
    ],
)
def judge_verdicts(partition: Partition) -> Metadata:
    """Which candidate the judge chose without labels, and on what evidence."""
    verdict = partition.one(VERDICTS)
    beliefs = (
        {"task": r.task_id, "belief": item.belief, "answer": item.answer, "reason": r.reason}
        for r in verdict.rulings
        for item in r.beliefs
    )
    return {
        "winner": verdict.winner,
        "reason": verdict.reason,
        "judge failed": verdict.failed,
        "standings": as_table(row.model_dump(exclude={"harness"}) for row in verdict.standings),
        "comparisons": as_table(row.model_dump() for row in verdict.comparisons),
        "rulings": as_table(beliefs),
        **tokens(partition, VERDICTS),
    }


@stage(steps.commit, COMMITS, "evolution", after=[judge_verdicts])
def committed_harness(partition: Partition) -> Metadata:
    """The harness that the next batch starts from, with its provenance."""
    commit = partition.one(COMMITS)
    edits = lineage(partition.read(CANDIDATES), commit.winner)
    diff = harness_diff(partition.store, commit.incoming, commit.committed)
    return {
        "winner": commit.winner,
        "harness": commit.committed,
        "diff": as_block(diff or "No change.", "diff"),
        "card": as_block("\n\n".join(f"{row.name}: {row.card}" for row in edits) or "No change."),
        "candidates": link_to("candidate_harnesses", partition),
        **origin(partition),
    }
