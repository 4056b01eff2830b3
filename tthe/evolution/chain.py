"""The chain of commits. Dagster cannot make a batch depend on the one before, so this does."""

from collections.abc import Iterator
from dataclasses import dataclass

from tthe.registry import read_registration
from tthe.store.rows import Commit
from tthe.store.store import Partition, Store
from tthe.store.tables import COMMITS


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


def links(store: Store, name: str) -> Iterator[Link]:
    """Each batch's latest commit, up to the first batch that has none."""
    registration = read_registration(store, name)
    expected, stale, batch = registration.seed_harness, False, 0
    while found := (partition := store.partition(name, batch)).find(COMMITS):
        commit = found[0]
        stale = stale or commit.incoming != expected
        yield Link(commit, partition.as_of(commit), stale)
        if not registration.experiment.search.reset:
            expected = commit.committed
        batch += 1


def current_links(store: Store, name: str) -> list[Link]:
    return [link for link in links(store, name) if not link.stale]


def due_harness(store: Store, name: str, batch: int) -> str | None:
    """What `batch` must start from, or None while the batch before has no current commit."""
    registration, chain = read_registration(store, name), current_links(store, name)
    if len(chain) < batch:
        return None
    if batch == 0 or registration.experiment.search.reset:
        return registration.seed_harness
    return chain[batch - 1].commit.committed
