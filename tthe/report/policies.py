"""What the final harness has gained: each edit between the seed and it."""

from collections.abc import Sequence

from tthe.harness.stored import get_harness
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
    """How many of the lines that it added are in the final harness. Later edits can undo it."""


def policies_of(store: Store, chain: Sequence[Link], final: str, seed: str) -> list[Policy]:
    lines = {line.strip() for line in get_harness(store, final).listing().splitlines()}
    return [_policy(store, edit, lines) for edit in ancestry(chain, final, seed)]


def _policy(store: Store, edit: Edit, final_lines: set[str]) -> Policy:
    row, parent = edit.candidate, edit.parent
    assert parent and parent.candidate.harness and row.harness
    diff = harness_diff(store, parent.candidate.harness, row.harness)
    added = [line.strip() for line in changed_lines(diff, "+") if line.strip()]
    return Policy(
        batch=edit.link.batch,
        candidate=row.name,
        parent=parent.candidate.name,
        stance=row.stance,
        change=dict(card_parts(row.card)).get("Changed", row.card),
        card=row.card,
        prompted_by=row.prompted_by,
        added=len(added),
        kept=sum(line in final_lines for line in added),
    )
