"""From a proposer's finish to a child: stored, gated and run on the batch."""

from collections.abc import Sequence
from dataclasses import dataclass

from tthe.evolution.agents.loop import Finish
from tthe.evolution.candidates import Candidate, by_task
from tthe.evolution.observe import observe_harness, read_trace
from tthe.evolution.propose import gates
from tthe.harness.files import Harness
from tthe.harness.stored import cached_harness, put_harness
from tthe.harness.trace import OK
from tthe.runs.rows import CandidateRow, Gate
from tthe.runs.session import Session
from tthe.tasks.types import Task


@dataclass(frozen=True)
class Proposal:
    row: CandidateRow
    child: Candidate | None = None
    """What it did, if it was run."""

    @property
    def valid(self) -> Candidate | None:
        return self.child if self.row.state == "valid" else None


def finished(row: CandidateRow, finish: Finish) -> CandidateRow:
    told = {"reason": finish.failure or "", "transcript": finish.transcript, "usage": finish.usage}
    return row.model_copy(update=told | (finish.submission or {}))


def try_out(
    session: Session,
    row: CandidateRow,
    harness: Harness,
    measured: gates.Measured,
    parent: Candidate,
    tasks: Sequence[Task],
    round_trips: bool = False,
) -> Proposal:
    key = put_harness(session.store, harness)
    row = row.model_copy(update={"harness": key})
    if harness.files == cached_harness(session.store, parent.harness).files:
        checked = gates.Measured().plus(changed=(False, "same source")).gates(session)
        return Proposal(row.model_copy(update={"state": "unchanged", "gates": checked}))
    if gates.objection(checked := measured.gates(session)):
        return Proposal(_gated(row, checked))
    attempts = by_task(observe_harness(session, key, tasks, round_trips=round_trips))
    child = Candidate(row.name, key, attempts, row.card, parent)
    checked = gates.observed(session, measured, child, parent).gates(session)
    return Proposal(_gated(row, checked, _first_error(session, child)), child)


def _gated(row: CandidateRow, checked: Sequence[Gate], error: str = "") -> CandidateRow:
    problem = gates.objection(checked)
    verdict = {"state": "out", "reason": f"{problem}\n{error}".strip()} if problem else {}
    return row.model_copy(update={"state": "valid", "gates": checked, **verdict})


def _first_error(session: Session, child: Candidate) -> str:
    failed = [a.solve for a in child.attempts.values() if a.solve.status != OK]
    return read_trace(session.store, failed[0].trace).detail if failed else ""
