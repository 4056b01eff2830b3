"""What went wrong in a run: solves, proposals and rulings that failed, counted and quoted."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress

from tthe.errors import CheckFailed
from tthe.harness.trace import OK, Trace
from tthe.runs import tables
from tthe.runs.rows import Ruling, Solve
from tthe.store.store import Partition, Store
from tthe.store.tables import Row

QUOTED_CHARACTERS = 400


class Trouble(Row):
    name: str
    count: int
    words: str
    """Of the first: the server's, a gate's or an exception's. They may quote a task."""


class Troubles(Row):
    solves: int
    failed_solves: list[Trouble]
    """By status, over every harness that was run."""
    last_in_a_commit: dict[str, int]
    """By status, the last batch in which the harness that it committed failed so."""
    failed_proposals: list[Trouble]
    """The proposer submitted nothing."""
    refused_proposals: list[Trouble]
    """By the gate that they failed."""
    failed_rulings: list[Trouble]


def troubles_in(partition: Partition) -> Troubles:
    solves = {
        (solve.harness, solve.task_id): solve
        for table in (tables.TRACES, tables.SEED_TRACES, tables.CANDIDATE_TRACES)
        for solve in partition.find(table) or ()
    }.values()
    failed = [solve for solve in solves if solve.status != OK]
    committed = partition.one(tables.COMMITS).committed
    proposals = [row for row in partition.read(tables.CANDIDATES) if row.round]
    rulings: list[Ruling] = [*(partition.find(tables.CASES) or ())]
    rulings += partition.one(tables.VERDICTS).rulings
    failures = {ruling.task_id: ruling.failure for ruling in rulings if ruling.failure}
    return Troubles(
        solves=len(solves),
        failed_solves=_by_name(f"{s.status}:{_detail(partition.store, s)}" for s in failed),
        last_in_a_commit={s.status: partition.batch for s in failed if s.harness == committed},
        failed_proposals=_by_name(row.reason for row in proposals if row.state == "failed"),
        refused_proposals=_by_name(row.reason for row in proposals if row.state == "out"),
        failed_rulings=_by_name(failures.values()),
    )


def all_troubles(batches: Sequence[Troubles]) -> Troubles:
    lists = Troubles.model_fields.keys() - {"solves", "last_in_a_commit"}
    return Troubles(
        solves=sum(batch.solves for batch in batches),
        last_in_a_commit={k: n for batch in batches for k, n in batch.last_in_a_commit.items()},
        **{name: _added(t for batch in batches for t in getattr(batch, name)) for name in lists},
    )


def _by_name(reasons: Iterable[str]) -> list[Trouble]:
    """Each is a name, then a colon and any words."""
    split = (reason.partition(":") for reason in reasons)
    return _added(Trouble(name=name, count=1, words=_shortened(words)) for name, _, words in split)


def _added(troubles: Iterable[Trouble]) -> list[Trouble]:
    counts, words = Counter[str](), dict[str, str]()
    for trouble in troubles:
        counts[trouble.name] += trouble.count
        words.setdefault(trouble.name, trouble.words)
    return [Trouble(name=name, count=n, words=words[name]) for name, n in counts.most_common()]


def _detail(store: Store, solve: Solve) -> str:
    """Of a traceback, the last line. `tthe audit` is what reports a lost trace."""
    detail = solve.detail
    with suppress(CheckFailed):
        detail = detail or Trace.model_validate_json(store.traces.get(solve.trace)).detail
    return detail.strip().rpartition("\n")[2] if "Traceback" in detail else detail


def _shortened(words: str) -> str:
    line = " ".join(words.split())
    return line[:QUOTED_CHARACTERS] + " ..." * (len(line) > QUOTED_CHARACTERS)
