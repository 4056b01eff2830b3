"""The chain of commits. Dagster cannot make a batch depend on the one before, so this does."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal

from tthe.runs.registration import read_registration
from tthe.runs.rows import Commit, Decision
from tthe.runs.tables import COMMITS
from tthe.store.store import Partition, Store
from tthe.store.tables import Revisions, Table

DECISIONS = Table("decisions", Decision)


@dataclass(frozen=True)
class Link:
    commit: Commit
    partition: Partition
    """Reads the tables as the commit saw them."""
    stale: bool
    """An earlier batch has since committed another harness than the one this grew from."""

    @property
    def batch(self) -> int:
        return self.partition.batch


@dataclass(frozen=True)
class Version:
    """A harness, and the event that brought it to the head of the chain or into service."""

    harness: str
    event: Literal["seed", "commit", "approve", "rollback", "edit"]
    batch: int | None
    """The batch that committed it, or None for the seed."""


@dataclass(frozen=True)
class History:
    chain: list[Link]
    """The current links."""
    decisions: list[Decision]
    releases: list[Version]
    """Each change of the harness in service, from the seed on."""
    unapproved: list[Version]
    """The winners since the one in service, oldest first."""
    head: Version
    """The latest commit, by a judge or by a rollback."""
    length: int
    """How many batches have a commit, stale ones included."""

    @property
    def in_service(self) -> Version:
        return self.releases[-1]

    @property
    def waiting(self) -> Version | None:
        return self.head if self.head.harness != self.in_service.harness else None


def decision_files(store: Store, name: str) -> Revisions:
    return Revisions(store.files, f"experiments/{name}/decisions", ".parquet")


def decisions(store: Store, name: str) -> list[Decision]:
    """Approvals and rollbacks, oldest first."""
    files = decision_files(store, name)
    return [DECISIONS.decode(files.get(file))[0] for file in files.names()]


def links(store: Store, name: str) -> Iterator[Link]:
    """Each batch's latest commit, up to the first batch that has none."""
    due, before, stale, batch = _succession(store, name), None, False, 0
    while found := (partition := store.partition(name, batch)).find(COMMITS):
        commit = found[0]
        stale = stale or commit.incoming != due(batch, before)
        yield Link(commit, partition.as_of(commit), stale)
        before, batch = commit, batch + 1


def current_links(store: Store, name: str) -> list[Link]:
    return [link for link in links(store, name) if not link.stale]


def due_harness(store: Store, name: str, batch: int) -> str | None:
    """What `batch` must start from, or None while the batch before has no current commit."""
    chain = current_links(store, name)
    if len(chain) < batch:
        return None
    return _succession(store, name)(batch, chain[batch - 1].commit if batch else None)


def _succession(store: Store, name: str) -> Callable[[int, Commit | None], str]:
    """What a batch starts from, given the commit of the one before."""
    registration = read_registration(store, name)
    restored = {d.after: d.harness for d in decisions(store, name) if d.kind == "rollback"}

    def due(batch: int, before: Commit | None) -> str:
        if before is None or registration.experiment.search.reset:
            return registration.seed_harness
        return restored.get(batch, before.committed)

    return due


def history(store: Store, name: str) -> History:
    """Replays commits and decisions in order. A stale commit drops out; a decision never does."""
    every, decided = list(links(store, name)), decisions(store, name)
    chain = [link for link in every if not link.stale]
    events = [(d.after, 0, Version(d.harness, d.kind, d.batch), False) for d in decided]
    for link in chain:
        version = Version(link.commit.committed, "commit", link.batch)
        events.append((link.batch, 1, version, link.commit.review))
    head = Version(read_registration(store, name).seed_harness, "seed", None)
    releases, winners = [head], list[Version]()
    for _, _, version, held in sorted(events, key=lambda event: event[:2]):
        if version.event != "approve" and version.harness != head.harness:
            head = version
            winners.append(version)
        if not held:
            released = head if version.event == "commit" else version
            releases += [released] * (released.harness != releases[-1].harness)
            winners = _after(winners, released.harness)
    return History(chain, decided, releases, winners, head, len(every))


def _after(versions: list[Version], harness: str) -> list[Version]:
    return list(takewhile(lambda version: version.harness != harness, reversed(versions)))[::-1]
