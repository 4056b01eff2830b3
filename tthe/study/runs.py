"""One run's scores, task by task, read from the store alone."""

from collections.abc import Sequence
from dataclasses import dataclass

from tthe.runs.history import Link, current_links
from tthe.runs.registration import read_registration, read_stream
from tthe.runs.spending import evolution_usage, tokens_by_role, usage_in
from tthe.runs.tables import BATCH_TASKS, SEED_TRACES
from tthe.scoring.score import current_scores
from tthe.scoring.statistics import Groups, Scores
from tthe.scoring.tables import Kind, Score
from tthe.store.store import Store
from tthe.study.costs import Meter
from tthe.study.plan import Arm
from tthe.study.scores import current_arm_scores


@dataclass(frozen=True)
class Measured:
    """One arm in one finished run."""

    scores: Scores
    groups: Groups
    tokens: int
    transductive: Scores | None = None
    draws: float | None = None
    dollars: float | None = None
    """Where the study matches dollars."""


def measure(store: Store, arm: Arm, experiment: str) -> Measured | None:
    """None until every batch is committed and scored."""
    chain = current_links(store, experiment)
    batches = [current_scores(link.partition) or [] for link in chain]
    if len(chain) < len(read_stream(store, experiment)) or not all(batches):
        return None
    if arm.kind in ("control", "frozen"):
        return _measure_answers(arm.name, chain if arm.kind == "control" else chain[-1:])
    rows, partitions = [r for batch in batches for r in batch], [link.partition for link in chain]
    if is_seed := arm.kind == "seed":
        usage = [usage for partition in partitions for usage in usage_in(partition, SEED_TRACES)]
    else:
        usage = list(evolution_usage(partitions))
    meter = Meter.of(read_registration(store, experiment).experiment)
    return Measured(
        scores=_of(rows, "seed" if is_seed else "prequential"),
        groups=_groups(chain),
        tokens=sum(tokens_by_role(usage).values()),
        transductive=None if is_seed else _of(rows, "transductive"),
        dollars=meter.cost(usage) if meter.prices else None,
    )


def _measure_answers(arm: str, chain: Sequence[Link]) -> Measured | None:
    batches = [[r for r in current_arm_scores(link.partition) if r.arm == arm] for link in chain]
    if not all(batches):
        return None
    rows = [row for batch in batches for row in batch]
    return Measured(
        scores={row.task_id: row.gold_score for row in rows if row.gold_score is not None},
        groups={row.task_id: row.group for row in rows},
        tokens=sum(row.tokens for row in rows),
        draws=sum(row.draws for row in rows) / len(rows),
        dollars=None if rows[0].dollars is None else sum(row.dollars or 0 for row in rows),
    )


def _of(rows: Sequence[Score], kind: Kind) -> Scores:
    return {r.task_id: r.gold_score for r in rows if r.kind == kind and r.gold_score is not None}


def _groups(chain: Sequence[Link]) -> Groups:
    return {row.task_id: row.group for link in chain for row in link.partition.read(BATCH_TASKS)}
