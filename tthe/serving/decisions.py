"""Approving, rolling back and committing by hand. All work while the experiment runs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from tthe.errors import BadInput
from tthe.harness.files import Harness
from tthe.harness.stored import put_harness
from tthe.home import Home
from tthe.runs.history import DECISIONS, History, Version, decision_files, history
from tthe.runs.rows import Decision
from tthe.runs.tables import COMMITS
from tthe.store.locks import open_coordination
from tthe.store.store import Store
from tthe.util.values import well_formed

SHORTEST_PREFIX = 6


def to_approve(past: History, wanted: str | None) -> Version:
    """By default the newest winner."""
    if past.waiting is None:
        raise BadInput(f"Nothing waits for approval: {past.in_service.harness[:12]} is in service.")
    if wanted is None:
        return past.waiting
    return _among(
        [*past.unapproved, past.waiting], find_version(past, wanted), "waits for approval"
    )


def to_restore(past: History, wanted: str | None) -> Version:
    """By default the harness before the one in service, so that each rollback goes further back."""
    if wanted is not None:
        version = _among(past.releases, find_version(past, wanted), "was in service")
        if version.harness == past.in_service.harness == past.head.harness:
            raise BadInput(f"{version.harness[:12]} is in service already.")
        return version
    trail: list[Version] = []
    for version in past.releases:
        harnesses = [earlier.harness for earlier in trail]
        if version.event == "rollback" and version.harness in harnesses:
            del trail[harnesses.index(version.harness) :]
        trail.append(version)
    if len(trail) < 2:
        hint = " To discard the winners that wait, add `--to seed`." * bool(past.waiting)
        raise BadInput(f"The seed harness is in service, and nothing came before it.{hint}")
    return trail[-2]


def find_version(past: History, wanted: str) -> Version:
    """`seed`, a batch's number, or the start of a hash."""
    commits = [Version(link.commit.committed, "commit", link.batch) for link in past.chain]
    if wanted == "seed":
        return past.releases[0]
    if len(wanted) < SHORTEST_PREFIX:
        found = [version for version in commits if str(version.batch) == wanted]
    else:
        found = [v for v in (*past.releases, *commits) if v.harness.startswith(wanted.lower())]
    if len({version.harness for version in found}) != 1:
        raise BadInput(
            f"`{wanted}` names no one harness. Give `seed`, a committed batch's number, or at "
            f"least {SHORTEST_PREFIX} characters of a hash: `tthe history` lists them."
        )
    return found[0]


def _among(versions: Sequence[Version], wanted: Version, what: str) -> Version:
    for version in versions:
        if version.harness == wanted.harness:
            return version
    raise BadInput(f"{wanted.harness[:12]} is not a harness that {what}. See `tthe history`.")


def approve(home: Home, name: str, wanted: str | None, note: str = "") -> Decision:
    with _deciding(home, name) as record:
        return record("approve", to_approve(record.past, wanted), note)


def roll_back(home: Home, name: str, wanted: str | None, note: str = "") -> Decision:
    with _deciding(home, name) as record:
        return record("rollback", to_restore(record.past, wanted), note)


def withdraw(home: Home, name: str, live: str, before: Version, why: str) -> Decision | None:
    """The judge's rollback. None if `live` has left service meanwhile."""
    with _deciding(home, name) as record:
        serves = record.past.in_service.harness == live
        return record("rollback", before, why, by="judge") if serves else None


def commit_edit(home: Home, name: str, harness: Harness, note: str = "") -> Decision:
    with _deciding(home, name) as record:
        if harness.key == record.past.in_service.harness == record.past.head.harness:
            raise BadInput(f"{harness.key[:12]} is in service already: nothing was edited.")
        return record("edit", Version(put_harness(record.store, harness), "edit", None), note)


@dataclass(frozen=True)
class _Recorder:
    store: Store
    name: str
    past: History

    def __call__(
        self,
        kind: Literal["approve", "rollback", "edit"],
        version: Version,
        note: str,
        by: Literal["person", "judge"] = "person",
    ) -> Decision:
        files = decision_files(self.store, self.name)
        decision = Decision(
            kind=kind,
            harness=version.harness,
            replaces=self.past.in_service.harness,
            after=self.past.length,
            batch=version.batch,
            commit_file=self._commit_file(version),
            previous_file=files.latest(),
            note=well_formed(note),
            time=datetime.now(UTC).isoformat(timespec="seconds"),
            by=by,
        )
        files.add(DECISIONS.encode([decision]))
        return decision

    def _commit_file(self, version: Version) -> str | None:
        if version.batch is None:
            return None
        if version.event == "commit":
            return self.store.partition(self.name, version.batch).file(COMMITS)
        # Its batch may have committed another harness since.
        return next(
            decision.commit_file
            for decision in self.past.decisions
            if (decision.harness, decision.batch) == (version.harness, version.batch)
        )


@contextmanager
def _deciding(home: Home, name: str) -> Iterator[_Recorder]:
    """A batch that a decision overtakes fails to commit, or is stale, and so is run again."""
    store = Store(home.store)
    with open_coordination(home).lock(f"decisions of {name}"):
        yield _Recorder(store, name, history(store, name))
