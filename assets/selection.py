"""The verdict, and the commit that follows from it."""

from tthe.assets.candidates import candidate_harnesses
from tthe.assets.intake import parent_link
from tthe.assets.metadata import as_block, as_table, tokens
from tthe.assets.stage import Metadata, stage
from tthe.evolution import steps
from tthe.evolution.propose.memory import lineage
from tthe.runs.diffs import harness_diff
from tthe.runs.tables import CANDIDATES, COMMITS, VERDICTS
from tthe.store.store import Partition


@stage(steps.judge, VERDICTS, "evolution", [candidate_harnesses])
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
        "rulings": as_table(beliefs),
        **tokens(partition, VERDICTS),
    }


@stage(steps.commit, COMMITS, "evolution", [judge_verdicts])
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
        **parent_link(partition),
    }
