"""The search within one batch: G branches, each editing its own parent for R rounds."""

from collections.abc import Sequence
from dataclasses import dataclass

from tthe.evolution.agents.dossier import Dossier
from tthe.evolution.candidates import Entry, by_task
from tthe.evolution.observe import observe_harness, read_trace
from tthe.evolution.propose import gates
from tthe.evolution.propose.memory import recall
from tthe.evolution.propose.proposer import Assignment, run_proposer
from tthe.harness.trace import OK
from tthe.runs.rows import Candidate, Gate
from tthe.runs.session import Session
from tthe.tasks.types import Task
from tthe.util.concurrency import gather


@dataclass(frozen=True)
class Proposal:
    row: Candidate
    child: Entry | None = None
    """What it did, if it was run."""


def search(session: Session, batch: int, tasks: Sequence[Task], incumbent: Entry) -> list[Proposal]:
    """Every proposal by round and branch, after the incumbent's own row."""
    settings = session.experiment.search
    memory = recall(session, batch)
    heads = [incumbent] * settings.branches
    start = Candidate(name=incumbent.name, harness=incumbent.harness, state="incumbent")
    proposals = [Proposal(start)]
    for round_ in range(1, settings.rounds + 1):
        active = list({head.name: head for head in heads}.values())
        dossier = Dossier(session, tasks, active, settings.evidence, settings.probes)
        earlier = [proposal.row for proposal in proposals]
        assignments = [
            Assignment(batch, round_, i + 1, _stance(session, i), head, dossier, memory, earlier)
            for i, head in enumerate(heads)
        ]
        made = gather(_advance, assignments)
        heads = [_survivor(proposal, head) for proposal, head in zip(made, heads, strict=True)]
        proposals += made
        states = ", ".join(f"{p.row.name} {p.row.state}" for p in made)
        session.notify(f"batch {batch}: round {round_}: {states}")
    final = {head.name for head in heads}
    return [
        Proposal(p.row.model_copy(update={"final": p.row.name in final}), p.child)
        for p in proposals
    ]


def _stance(session: Session, branch: int) -> str:
    stances = session.experiment.search.stances
    return stances[branch % len(stances)]


def _survivor(proposal: Proposal, parent: Entry) -> Entry:
    return proposal.child if proposal.child and proposal.row.state == "valid" else parent


def _advance(job: Assignment) -> Proposal:
    """Propose, gate and observe one child, without waiting for the other branches."""
    finish = run_proposer(job)
    row = Candidate(
        name=job.name,
        branch=job.branch,
        round=job.round,
        stance=job.stance,
        parent=job.parent.name,
        state="failed",
        reason=finish.failure or "",
        transcript=finish.transcript,
        usage=finish.usage,
    )
    if finish.failure:
        return Proposal(row)
    submitted = dict(finish.submission)
    source = submitted.pop("source")
    harness = job.dossier.session.store.harnesses.put(source)
    return _try_out(job, row.model_copy(update={**submitted, "harness": harness}), harness, source)


def _try_out(job: Assignment, row: Candidate, harness: str, source: str) -> Proposal:
    session, tasks, parent = job.dossier.session, job.dossier.tasks, job.parent
    if harness == parent.harness:
        update = {"state": "unchanged", "gates": gates.unchanged_gates()}
        return Proposal(row.model_copy(update=update))
    checked = gates.static_gates(session, source, parent, tasks, job.dossier.entries)
    if gates.objection(checked):
        return Proposal(_gated(row, checked))
    # No proposer reads the last round's round trips, and the judge asks for those that it needs.
    search = session.experiment.search
    will_be_read = job.round < search.rounds and search.evidence != "answers"
    attempts = by_task(observe_harness(session, harness, tasks, round_trips=will_be_read))
    child = Entry(row.name, harness, attempts, row.card, parent)
    checked += gates.observed_gates(session, child, parent)
    return Proposal(_gated(row, checked, _first_error(session, child)), child)


def _gated(row: Candidate, checked: Sequence[Gate], error: str = "") -> Candidate:
    latest = list({gate.name: gate for gate in checked}.values())
    problem = gates.objection(latest)
    verdict = {"state": "out", "reason": f"{problem}\n{error}".strip()} if problem else {}
    return row.model_copy(update={"state": "valid", "gates": latest, **verdict})


def _first_error(session: Session, child: Entry) -> str:
    failed = [a.solve for a in child.attempts.values() if a.solve.status != OK]
    return read_trace(session.store, failed[0].trace).detail if failed else ""
