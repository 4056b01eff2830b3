"""What the final harness has gained: each edit between the seed and it."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from tthe.harness.stored import cached_harness
from tthe.report.batch import changed_lines
from tthe.report.lineage import Edit, ancestry, card_parts
from tthe.runs.diffs import harness_diff
from tthe.runs.history import Link
from tthe.store.store import Store
from tthe.store.tables import Row


class Policy(Row):
    batch: int
    candidate: str
    parent: str
    stance: str
    change: str
    """The card's "Changed:" part, or else all of it."""
    card: str
    prompted_by: str | None
    added: int
    kept: int
    """How many of the lines that it added are in force. Later edits can extend or undo them."""


def policies_of(store: Store, chain: Sequence[Link], final: str, seed: str) -> list[Policy]:
    lines = _lines(store, final)
    phrases = _phrases(lines)
    return [_policy(store, edit, lines, phrases) for edit in ancestry(chain, final, seed)]


def _lines(store: Store, harness: str) -> set[str]:
    return {line.strip() for line in cached_harness(store, harness).listing().splitlines()}


def _phrases(lines: Iterable[str]) -> set[tuple[str, str]]:
    return {phrase for line in lines for phrase in pairwise(re.findall(r"\w+", line))}


def _policy(store: Store, edit: Edit, lines: set[str], phrases: set[tuple[str, str]]) -> Policy:
    row, parent = edit.candidate, edit.parent
    assert parent and parent.candidate.harness and row.harness
    diff = harness_diff(store, parent.candidate.harness, row.harness)
    added = [line.strip() for line in changed_lines(diff, "+") if line.strip()]
    old = _phrases(changed_lines(diff, "-"))

    def is_in_force(line: str) -> bool:
        """A prompt is often one long line, to which each edit adds a sentence."""
        new = _phrases([line]) - old
        return line in lines or 2 * len(new & phrases) > len(new)

    return Policy(
        batch=edit.link.batch,
        candidate=row.name,
        parent=parent.candidate.name,
        stance=row.stance,
        change=dict(card_parts(row.card)).get("Changed", row.card),
        card=row.card,
        prompted_by=row.prompted_by,
        added=len(added),
        kept=sum(map(is_in_force, added)),
    )
