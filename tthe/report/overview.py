"""One run as a whole. It may still be running."""

from collections import Counter
from collections.abc import Sequence

from tthe.experiment import Experiment
from tthe.report.cost import Cost, cost_of
from tthe.report.policies import Policy, policies_of
from tthe.runs import tables
from tthe.runs.history import Link, history, links
from tthe.runs.registration import read_registration, read_stream
from tthe.scoring.score import current_scores
from tthe.scoring.summary import Summary, summarize
from tthe.store.store import Store
from tthe.store.tables import Row
from tthe.study.runs import RunIntervals, run_intervals


class SignalCount(Row):
    """Over every answer that was examined. It needs no labels."""

    name: str
    passed: int
    failed: int
    unchecked: int


class Overview(Summary):
    setup: list[str]
    replayed: bool
    planned_batches: int
    unscored: list[int]
    """The current batches whose scoring has not run, or is out of date."""
    seed_harness: str
    final_harness: str
    graded: bool
    """Whether any score lies between 0 and 1."""
    disputes: int
    intervals: RunIntervals
    policies: list[Policy]
    signal_counts: list[SignalCount]
    cost: Cost


def read_run(
    store: Store, name: str, settings: Experiment | None = None
) -> tuple[Overview, list[Link]]:
    """With the links that it covers, stale ones included. `settings` may bring newer prices."""
    summary, registration = summarize(store, name), read_registration(store, name)
    chain = list(links(store, name))[: len(summary.batches)]
    current, experiment = [link for link in chain if not link.stale], registration.experiment
    scores = {link.batch: current_scores(link.partition) or [] for link in current}
    seed, final = registration.seed_harness, history(store, name).head.harness
    overview = Overview(
        **vars(summary),
        setup=_setup(experiment),
        replayed=experiment.model.provider == "replay",
        planned_batches=len(read_stream(store, name)),
        unscored=[batch for batch, rows in scores.items() if not rows],
        seed_harness=seed,
        final_harness=final,
        graded=any(0 < (row.gold_score or 0) < 1 for rows in scores.values() for row in rows),
        disputes=sum(len(link.partition.one(tables.VERDICTS).rulings) for link in current),
        intervals=run_intervals(store, name),
        policies=policies_of(store, chain, final, seed),
        signal_counts=_signal_counts(current),
        cost=cost_of(chain, (settings and settings.budget.prices) or experiment.budget.prices),
    )
    return overview, chain


def _setup(experiment: Experiment) -> list[str]:
    search, judge = experiment.search, experiment.judge
    return [
        f"domain {experiment.domain}",
        f"model {experiment.model.name}",
        f"B={search.batch_size}, G={search.branches}, R={search.rounds}",
        f"judge {judge.kind}, pool {judge.pool}",
        *["the harness is reset each batch"] * search.reset,
    ]


def _signal_counts(chain: Sequence[Link]) -> list[SignalCount]:
    counts = Counter(
        (signal.name, signal.passed)
        for link in chain
        for table in (tables.SIGNALS, tables.CANDIDATE_SIGNALS)
        for row in link.partition.read(table)
        for signal in row.signals
    )
    return [
        SignalCount(
            name=name,
            passed=counts[name, True],
            failed=counts[name, False],
            unchecked=counts[name, None],
        )
        for name in sorted({name for name, _ in counts})
    ]
