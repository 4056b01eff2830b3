"""Where a harness came from, and the names that people give to harnesses."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tthe.errors import BadInput
from tthe.runs.history import History, Link
from tthe.runs.rows import REFRESHED, CandidateRow
from tthe.runs.tables import CANDIDATES
from tthe.serving.decisions import SHORTEST_PREFIX

CARD_HEADING = re.compile(r"(?:^|(?<=\s))\**(Saw|Changed|Risks)\**:\**\s*")
NAMES = (
    "`seed`, `final`, `service`, a batch's number, a candidate such as `0/b1r2`, or at least "
    f"{SHORTEST_PREFIX} characters of a hash"
)


@dataclass(frozen=True)
class Edit:
    """A proposal, in the batch where it was made."""

    link: Link
    candidate: CandidateRow

    @property
    def label(self) -> str:
        return f"{self.link.batch}/{self.candidate.name}"

    @property
    def parent(self) -> "Edit | None":
        name = self.candidate.parent
        return None if name is None else Edit(self.link, candidates_of(self.link)[name])


@dataclass(frozen=True)
class Named:
    harness: str
    before: str | None
    """What it was made from: a candidate's parent, or a batch's incoming harness."""
    edit: Edit | None


def candidates_of(link: Link) -> dict[str, CandidateRow]:
    return {row.name: row for row in link.partition.read(CANDIDATES)}


def card_parts(card: str) -> list[tuple[str, str]]:
    """Heading and text. What a proposer wrote under no heading has an empty one."""
    first, *rest = CARD_HEADING.split(card)
    parts = [("", first), *zip(rest[::2], rest[1::2], strict=True)]
    return [(heading, text.strip()) for heading, text in parts if text.strip()]


def ancestry(chain: Sequence[Link], harness: str, seed: str) -> list[Edit]:
    """The edits that lead from the seed to `harness`, oldest first. Rolled-back ones drop out."""
    edits = []
    for link in reversed(chain):
        if harness != seed and link.commit.committed == harness != link.commit.incoming:
            edits += [] if link.commit.winner == REFRESHED else _edits_of_winner(link)
            harness = link.commit.incoming
    return edits[::-1]


def _edits_of_winner(link: Link) -> list[Edit]:
    """Newest first. A merge has the edits of both parents, and new examples are no edit."""
    rows, wanted = candidates_of(link), {link.commit.winner}
    for row in reversed(rows.values()):
        wanted.update(row.parents if row.name in wanted else ())
    edits = [row for name, row in rows.items() if name in wanted - {REFRESHED} and row.parents]
    return [Edit(link, row) for row in reversed(edits)]


def find_link(chain: Sequence[Link], batch: int) -> Link:
    if batch >= len(chain):
        known = f"The last that has is {len(chain) - 1}." if chain else "No batch has one yet."
        raise BadInput(f"Batch {batch} has no commit. {known}")
    return chain[batch]


def find_edit(link: Link, name: str) -> Edit:
    rows = candidates_of(link)
    if name not in rows:
        raise BadInput(f"Batch {link.batch} has no candidate `{name}`. It has {', '.join(rows)}.")
    return Edit(link, rows[name])


def find_harness(chain: Sequence[Link], past: History, wanted: str) -> Named:
    """`chain` may hold stale links, so that whatever a report shows can be named."""
    seed = past.releases[0].harness
    if found := re.fullmatch(rf"([0-9]{{1,{SHORTEST_PREFIX - 1}}})(?:/(.+))?", wanted):
        link = find_link(chain, int(found[1]))
        if found[2]:
            return _proposed(find_edit(link, found[2]))
        made = ancestry(chain[: link.batch + 1], link.commit.committed, seed)
        return Named(link.commit.committed, link.commit.incoming, made[-1] if made else None)
    edits = [Edit(link, row) for link in chain for row in candidates_of(link).values()]
    fixed = {"seed": seed, "final": past.head.harness, "service": past.in_service.harness}
    known = {e.candidate.harness or "" for e in edits} | {v.harness for v in past.releases}
    prefix = fixed.get(wanted, wanted.lower())
    matches = [key for key in known | {seed} if key.startswith(prefix)]
    if len(prefix) < SHORTEST_PREFIX or len(matches) != 1:
        raise BadInput(f"`{wanted}` names no one harness. Give {NAMES}.")
    if matches[0] == seed:
        return Named(seed, None, None)
    origins = ancestry(chain, matches[0], seed)[-1:] or [
        edit for edit in edits if edit.candidate.harness == matches[0] and edit.parent
    ]
    # Its last edit may have had older examples, and so another hash.
    return (
        replace(_proposed(origins[0]), harness=matches[0])
        if origins
        else Named(matches[0], None, None)
    )


def _proposed(edit: Edit) -> Named:
    row, parent = edit.candidate, edit.parent
    if row.harness is None:
        raise BadInput(f"{edit.label} has no source: its proposer failed ({row.reason}).")
    return Named(row.harness, parent.candidate.harness if parent else None, edit)
