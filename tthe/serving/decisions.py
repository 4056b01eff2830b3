"""Approving and rolling back. Both work while the experiment runs."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Literal

from tthe.errors import BadInput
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


CHOICES: dict[str, Callable[[History, str | None], Version]] = {
    "approve": to_approve,
    "rollback": to_restore,
}


def decide(
    home: Home, name: str, kind: Literal["approve", "rollback"], wanted: str | None, note: str = ""
) -> Decision:
    """A batch that a rollback overtakes fails to commit, or is stale, and so is run again."""
    store = Store(home.store)
    with open_coordination(home).lock(f"decisions of {name}"):
        past, files = history(store, name), decision_files(store, name)
        version = CHOICES[kind](past, wanted)
        decision = Decision(
            kind=kind,
            harness=version.harness,
            replaces=past.in_service.harness,
            after=past.length,
            batch=version.batch,
            commit_file=_commit_file(store, name, past, version),
            previous_file=files.latest(),
            note=well_formed(note),
            time=datetime.now(UTC).isoformat(timespec="seconds"),
        )
        files.add(DECISIONS.encode([decision]))
    return decision


def _commit_file(store: Store, name: str, past: History, version: Version) -> str | None:
    if version.event in ("approve", "rollback"):
        # Its batch may have committed another harness since.
        return next(
            decision.commit_file
            for decision in past.decisions
            if (decision.harness, decision.batch) == (version.harness, version.batch)
        )
    return None if version.batch is None else store.partition(name, version.batch).file(COMMITS)
