"""What went wrong in a run: solves, proposals and rulings that failed, counted and quoted."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from tthe.errors import CheckFailed
from tthe.harness.trace import OK, Trace
from tthe.runs import tables
from tthe.runs.history import Link
from tthe.store.store import Store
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
    failed_proposals: list[Trouble]
    """The proposer submitted nothing."""
    refused_proposals: list[Trouble]
    """By the gate that they failed."""
    failed_rulings: list[Trouble]


def troubles_of(store: Store, chain: Sequence[Link]) -> Troubles:
    partitions = [link.partition for link in chain]
    solves = {
        (solve.harness, solve.task_id): solve
        for table in (tables.TRACES, tables.SEED_TRACES, tables.CANDIDATE_TRACES)
        for partition in partitions
        for solve in partition.find(table) or ()
    }.values()
    failed = _counted((solve.status, solve.trace) for solve in solves if solve.status != OK)
    proposals = [row for partition in partitions for row in partition.read(tables.CANDIDATES)]
    rulings = [r for partition in partitions for r in partition.one(tables.VERDICTS).rulings]
    return Troubles(
        solves=len(solves),
        failed_solves=[t.model_copy(update={"words": _detail(store, t.words)}) for t in failed],
        failed_proposals=_by_kind(row.reason for row in proposals if row.state == "failed"),
        refused_proposals=_by_kind(row.reason for row in proposals if row.state == "out"),
        failed_rulings=_by_kind(ruling.failure for ruling in rulings if ruling.failure),
    )


def _by_kind(reasons: Iterable[str]) -> list[Trouble]:
    def split() -> Iterator[tuple[str, str]]:
        for reason in reasons:
            kind, _, words = reason.partition(":")
            yield kind, _shortened(words)

    return _counted(split())


def _counted(found: Iterable[tuple[str, str]]) -> list[Trouble]:
    by_name: dict[str, list[str]] = {}
    for name, words in found:
        by_name.setdefault(name, []).append(words)
    troubles = [Trouble(name=name, count=len(own), words=own[0]) for name, own in by_name.items()]
    return sorted(troubles, key=lambda trouble: -trouble.count)


def _detail(store: Store, trace: str) -> str:
    """Of a traceback, the last line. `tthe audit` is what reports a lost trace."""
    with suppress(CheckFailed):
        detail = Trace.model_validate_json(store.traces.get(trace)).detail.strip()
        return _shortened(detail.rpartition("\n")[2] if "Traceback" in detail else detail)
    return ""


def _shortened(words: str) -> str:
    line = " ".join(words.split())
    return line[:QUOTED_CHARACTERS] + " ..." * (len(line) > QUOTED_CHARACTERS)
