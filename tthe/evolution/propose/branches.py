"""The paper's search: G branches, each editing its own parent for R rounds, without running it."""

from collections.abc import Sequence
from dataclasses import dataclass

from tthe.evolution.agents.dossier import Dossier
from tthe.evolution.agents.loop import Brief, run_agent
from tthe.evolution.candidates import Candidate, regrouped
from tthe.evolution.propose.child import Proposal, finished, try_out
from tthe.evolution.propose.memory import Memory, recall
from tthe.evolution.propose.setting import setting
from tthe.evolution.propose.workbench import Workbench
from tthe.harness.stored import cached_harness
from tthe.runs.rows import CandidateRow
from tthe.runs.session import Session
from tthe.tasks.types import Task
from tthe.util.concurrency import gather
from tthe.util.templates import render
from tthe.util.tools import Tool

PROMPTS = "evolution/propose/prompts"


@dataclass(frozen=True)
class Round:
    batch: int
    number: int
    dossier: Dossier
    memory: Memory
    earlier: Sequence[CandidateRow]
    """This batch's proposals so far."""


def search_branches(
    session: Session, batch: int, tasks: Sequence[Task], incumbent: Candidate
) -> list[Proposal]:
    """Every proposal by round and branch, after the incumbent's own row."""
    settings, memory = session.experiment.search, recall(session, batch)
    heads = [incumbent] * settings.branches
    start = CandidateRow(name=incumbent.name, harness=incumbent.harness, state="incumbent")
    proposals = [Proposal(start, incumbent)]
    for number in range(1, settings.rounds + 1):
        active = regrouped(session, tasks, list({head.name: head for head in heads}.values()))
        dossier = Dossier(session, tasks, active, settings.evidence, settings.probes)
        round_ = Round(batch, number, dossier, memory, [proposal.row for proposal in proposals])
        jobs = [(round_, branch, head) for branch, head in enumerate(heads, 1)]
        made = gather(lambda job: _advance(*job), jobs)
        heads = [proposal.valid or head for proposal, head in zip(made, heads, strict=True)]
        proposals += made
        states = ", ".join(f"{p.row.name} {p.row.state}" for p in made)
        session.notify(f"batch {batch}: round {number}: {states}")
    final = {head.name for head in heads}
    ran = iter(regrouped(session, tasks, [p.child for p in proposals if p.child]))
    return [
        Proposal(p.row.model_copy(update={"final": p.row.name in final}), p.child and next(ran))
        for p in proposals
    ]


def _advance(round_: Round, branch: int, parent: Candidate) -> Proposal:
    """Propose, gate and observe one child, without waiting for the other branches."""
    session, tasks = round_.dossier.session, round_.dossier.tasks
    search = session.experiment.search
    row = CandidateRow(
        name=f"b{branch}r{round_.number}",
        branch=branch,
        round=round_.number,
        stance=search.stances[(branch - 1) % len(search.stances)],
        parents=[parent.name],
        state="failed",
    )
    answers = {
        candidate.answer(task.id) for candidate in round_.dossier.candidates for task in tasks
    }
    bench = Workbench(session, cached_harness(session.store, parent.harness), tasks, answers)
    finish = run_agent(session, _brief(round_, row, bench))
    row = finished(row, finish)
    if finish.failure:
        return Proposal(row)
    # No proposer reads the last round's round trips, and the judge asks for those that it needs.
    will_be_read = round_.number < search.rounds and search.evidence != "answers"
    return try_out(session, row, bench.draft, bench.measure(), parent, tasks, will_be_read)


def _brief(round_: Round, row: CandidateRow, bench: Workbench) -> Brief:
    dossier = round_.dossier
    search = dossier.session.experiment.search
    setbacks = [row for row in round_.earlier if row.state in ("out", "failed")]
    return Brief(
        role="proposer",
        system=render(f"{PROMPTS}/proposer.md", **setting(dossier.session, dossier.tasks[0])),
        opening=[
            render(
                f"{PROMPTS}/round.md",
                overview=dossier.overview(),
                memory=round_.memory,
                setbacks=setbacks[-2 * search.branches :],
            ),
            render(f"{PROMPTS}/branch.md", job=row, files=bench.shown(bench.draft), search=search),
        ],
        tools=[*dossier.tools(), *bench.tools(), Tool.of(bench.check_harness)],
        submit=Tool.of(bench.submit_harness),
        turns=search.turns,
        place=f"batch{round_.batch}/propose/{row.name}",
        scope=row.name,
    )
