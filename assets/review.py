"""The judge's review of the batch."""

from tthe.assets import measurements
from tthe.assets.checks import Checks
from tthe.assets.metadata import as_table, tokens
from tthe.assets.observation import proxy_signals
from tthe.assets.stage import Metadata, stage
from tthe.evolution import steps
from tthe.runs.tables import CASES
from tthe.store.store import Partition


@stage(
    steps.review,
    CASES,
    "evolution",
    after=[proxy_signals],
    checks=[Checks("cases", measurements.cases)],
)
def cases(partition: Partition) -> Metadata:
    """What the judge believes of each answer, and its best one. The paper's search has none."""
    rows = partition.read(CASES)
    return {
        "ruled on": sum(bool(case.beliefs) for case in rows),
        "failing": sum(case.waiting for case in rows),
        "cases": as_table(
            {
                "task": case.task_id,
                "answer": case.beliefs[0].answer,
                "belief": case.beliefs[0].belief,
                "best answer": case.best.answer if case.best else None,
                "reason": case.failure or case.reason,
            }
            for case in rows
            if case.beliefs
        ),
        **tokens(partition, CASES),
    }
