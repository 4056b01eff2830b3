"""What the overview needs of one batch, besides its digest of scores."""

from collections import Counter
from collections.abc import Mapping

from tthe.report.troubles import Troubles, troubles_in
from tthe.runs import tables
from tthe.runs.digests import SHORT_RUN, Spending, digested, spending
from tthe.runs.history import Link
from tthe.runs.spending import usage_in
from tthe.scoring.score import current_scores
from tthe.scoring.statistics import Groups, Interval, Scores, paired_interval, score_interval
from tthe.scoring.summary import Digest, digest_of
from tthe.scoring.tables import HEADLINE, LABELS, SCORES
from tthe.store.tables import Row


class Intervals(Row):
    """Descriptive: they allow for the choice of tasks, but not for how much runs vary."""

    scores: dict[str, Interval | None]
    """By kind: seed, prequential, transductive, adjudicated. None without labels."""
    gains: dict[str, Interval | None]
    """Each other kind's paired difference from the seed."""


class Facts(Row):
    groups: dict[str, str]
    graded: bool
    disputes: int
    intervals: Intervals
    signals: list[tuple[str, bool | None, int]]
    troubles: Troubles
    seed_spending: Spending


def facts_of(link: Link, digest: Digest) -> Facts:
    return digested(link, Facts, lambda: _facts(link, digest), (tables.SEED_TRACES, LABELS, SCORES))


def keep_digests(link: Link) -> None:
    """Now, while its tables are at hand, so that no reader has a long stream's all to make."""
    if link.batch >= SHORT_RUN:
        facts_of(link, digest_of(link))


def intervals_of(scores: Mapping[str, Scores], groups: Groups) -> Intervals:
    return Intervals(
        scores={kind: score_interval([scores[kind]], groups) for kind in HEADLINE},
        gains={k: paired_interval([scores[k]], [scores["seed"]], groups) for k in HEADLINE[1:]},
    )


def _facts(link: Link, digest: Digest) -> Facts:
    partition = link.partition
    groups = {row.task_id: row.group for row in partition.read(tables.BATCH_TASKS) if row.group}
    signals = Counter(
        (signal.name, signal.passed)
        for table in (tables.SIGNALS, tables.CANDIDATE_SIGNALS)
        for row in partition.read(table)
        for signal in row.signals
    )
    return Facts(
        groups=groups,
        graded=any(0 < (row.gold_score or 0) < 1 for row in current_scores(partition) or ()),
        disputes=len(partition.one(tables.VERDICTS).rulings),
        intervals=intervals_of(digest.scores, groups),
        signals=[(name, passed, count) for (name, passed), count in signals.items()],
        troubles=troubles_in(partition),
        seed_spending=spending(usage_in(partition, tables.SEED_TRACES)),
    )
