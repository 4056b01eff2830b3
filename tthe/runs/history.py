"""The chain of commits. Dagster cannot make a batch depend on the one before, so this does.

`links` and `history` read every commit. `head_of`, `current_link` and `due_harness` start from a
bookmark, so their time does not grow with the stream.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, takewhile
from typing import Literal

from pydantic import TypeAdapter

from tthe.runs.registration import read_registration
from tthe.runs.rows import Commit, Decision
from tthe.runs.tables import COMMITS
from tthe.store.store import Partition, Store
from tthe.store.tables import Revisions, Table

DECISIONS = Table("decisions", Decision)
BOOKMARKS_A_PAGE = 32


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
class Head:
    """Where an experiment stands after some of its commits and decisions."""

    latest: Version
    """The latest commit, by a judge or by a person."""
    in_service: Version
    due: str
    """The harness that the next batch must start from."""
    batches: int = 0
    """How many have a current commit."""
    decisions: int = 0

    @property
    def waiting(self) -> Version | None:
        return self.latest if self.latest.harness != self.in_service.harness else None

    def after(self, version: Version, held: bool = False) -> "Head":
        """`held` keeps it out of service until it is approved."""
        is_new = version.event != "approve" and version.harness != self.latest.harness
        latest = version if is_new else self.latest
        released = latest if version.event == "commit" else version
        stays = held or released.harness == self.in_service.harness
        return replace(self, latest=latest, in_service=self.in_service if stays else released)


BOOKMARK = TypeAdapter(Head)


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
    links: list[Link]
    """Stale ones included."""

    @property
    def length(self) -> int:
        return len(self.links)

    @property
    def in_service(self) -> Version:
        return self.releases[-1]

    @property
    def waiting(self) -> Version | None:
        return self.head if self.head.harness != self.in_service.harness else None


def decision_files(store: Store, name: str) -> Revisions:
    return Revisions(store.files, f"experiments/{name}/decisions", ".parquet")


def decisions(store: Store, name: str, skip: int = 0) -> list[Decision]:
    """Approvals, rollbacks and edits, oldest first."""
    files = decision_files(store, name)
    return [DECISIONS.decode(files.get(file))[0] for file in files.names()[skip:]]


def links(store: Store, name: str) -> Iterator[Link]:
    """Each batch's latest commit, up to the first batch that has none."""
    walk, stale = _Walk(store, name), False
    for batch in count():
        if (commit := walk.commit_of(batch)) is None:
            return
        stale = stale or not walk.step(commit)
        yield Link(commit, store.partition(name, batch).as_of(commit), stale)


def current_links(store: Store, name: str) -> list[Link]:
    return [link for link in links(store, name) if not link.stale]


def current_link(store: Store, name: str, batch: int) -> Link | None:
    """None where `batch` has no commit, or a stale one."""
    if _Walk.resumed(store, name).on_to(batch + 1).batches <= batch:
        return None
    partition = store.partition(name, batch)
    commit = partition.one(COMMITS)
    return Link(commit, partition.as_of(commit), stale=False)


def head_of(store: Store, name: str) -> Head:
    walk = _Walk.resumed(store, name)
    head = walk.on_to(None)
    # Those that were made while later batches, now stale, had commits.
    for decision in walk.decisions:
        head = head.after(_version(decision))
    return head


def due_harness(store: Store, name: str, batch: int) -> str | None:
    """What `batch` must start from, or None while the batch before has no current commit."""
    head = _Walk.resumed(store, name).on_to(batch)
    if head.batches > batch:
        return store.partition(name, batch).one(COMMITS).incoming
    return head.due if head.batches == batch else None


def head_before(store: Store, name: str, batch: int) -> Head:
    """As `batch` finds it. Only for the newest batches is this quick."""
    walk = _Walk.resumed(store, name)
    return (_Walk(store, name) if walk.head.batches > batch else walk).on_to(batch)


def add_commit(partition: Partition, commit: Commit) -> None:
    """The bookmark moves to just before this batch first, so it never passes a replaced commit."""
    store, name = partition.store, partition.experiment
    head = head_before(store, name, partition.batch)
    is_full = len(_bookmarks(store, name).names()) >= BOOKMARKS_A_PAGE
    _bookmarks(store, name, turn=is_full).add(BOOKMARK.dump_json(head))
    partition.write(COMMITS, [commit])


def history(store: Store, name: str) -> History:
    """Replays commits and decisions in order. A stale commit drops out; a decision never does."""
    every, decided = list(links(store, name)), decisions(store, name)
    chain = [link for link in every if not link.stale]
    events = [(d.after, 0, _version(d), False) for d in decided]
    for link in chain:
        version = Version(link.commit.committed, "commit", link.batch)
        events.append((link.batch, 1, version, link.commit.review))
    head = _start(read_registration(store, name).seed_harness)
    releases, winners = [head.in_service], list[Version]()
    for _, _, version, held in sorted(events, key=lambda event: event[:2]):
        before, head = head, head.after(version, held)
        winners += [head.latest] * (head.latest != before.latest)
        releases += [head.in_service] * (head.in_service != before.in_service)
        if not held:
            winners = _since(winners, head.in_service.harness)
    return History(chain, decided, releases, winners, head.latest, every)


class _Walk:
    """Goes along the current commits, and takes each decision before the batch that follows it."""

    def __init__(self, store: Store, name: str, head: Head | None = None) -> None:
        registration = read_registration(store, name)
        self._store, self._name = store, name
        self._resets = registration.experiment.search.reset
        self.head = head or _start(registration.seed_harness)
        self.decisions = decisions(store, name, skip=self.head.decisions)
        """Those still ahead."""

    @classmethod
    def resumed(cls, store: Store, name: str) -> "_Walk":
        files = _bookmarks(store, name)
        file = files.latest()
        walk = cls(store, name, BOOKMARK.validate_json(files.get(file)) if file else None)
        # A decision takes no lock, so it can land just after a commit that it has not seen.
        is_overtaken = any(decision.after < walk.head.batches for decision in walk.decisions)
        return cls(store, name) if is_overtaken else walk

    def commit_of(self, batch: int) -> Commit | None:
        found = self._store.partition(self._name, batch).find(COMMITS)
        return found[0] if found else None

    def on_to(self, batch: int | None) -> Head:
        """Stops before `batch`, or before the first one that has no current commit."""
        while batch is None or self.head.batches < batch:
            commit = self.commit_of(self.head.batches)
            if commit is None or not self.step(commit):
                break
        self._decide()
        return self.head

    def step(self, commit: Commit) -> bool:
        """False if the next batch's commit is stale."""
        self._decide()
        if commit.incoming != self.head.due:
            return False
        version = Version(commit.committed, "commit", self.head.batches)
        head = self.head.after(version, held=commit.review)
        self.head = replace(head, batches=head.batches + 1, due=self._due(commit.committed))
        return True

    def _decide(self) -> None:
        while self.decisions and self.decisions[0].after <= self.head.batches:
            decision = self.decisions.pop(0)
            head = self.head.after(_version(decision))
            due = head.due if decision.kind == "approve" else self._due(decision.harness)
            self.head = replace(head, due=due, decisions=head.decisions + 1)

    def _due(self, harness: str) -> str:
        return self.head.due if self._resets else harness


def _bookmarks(store: Store, name: str, turn: bool = False) -> Revisions:
    """The last page of them, or the next. In one folder, finding the latest would list them all."""
    folder = f"experiments/{name}/bookmark"
    page = max(map(int, store.files.names(folder)), default=0) + turn
    return Revisions(store.files, f"{folder}/{page}", ".json")


def _start(seed_harness: str) -> Head:
    seed = Version(seed_harness, "seed", None)
    return Head(latest=seed, in_service=seed, due=seed_harness)


def _version(decision: Decision) -> Version:
    return Version(decision.harness, decision.kind, decision.batch)


def _since(versions: Sequence[Version], harness: str) -> list[Version]:
    return list(takewhile(lambda version: version.harness != harness, reversed(versions)))[::-1]
