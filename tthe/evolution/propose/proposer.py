"""The proposer: an agent that is shown cases, edits a harness, and may try its draft on them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tthe.evolution.agents.loop import Brief, run_agent
from tthe.evolution.agents.probes import batch_probes
from tthe.evolution.candidates import Candidate
from tthe.evolution.casebook import CONFIDENT, Casebook, with_examples
from tthe.evolution.propose import gates
from tthe.evolution.propose.child import Proposal, finished, try_out
from tthe.evolution.propose.memory import recall
from tthe.evolution.propose.rehearsal import Rehearsal
from tthe.evolution.propose.setting import setting, solver_facts
from tthe.evolution.propose.workbench import Workbench
from tthe.evolution.standings import fails
from tthe.harness.stored import cached_harness
from tthe.runs.registration import row_task
from tthe.runs.rows import CandidateRow
from tthe.runs.session import Session
from tthe.tasks.types import Task
from tthe.util.templates import render
from tthe.util.tools import Tool
from tthe.util.values import digest

PROMPTS = "evolution/propose/prompts"
FAILURES_SHOWN = 16
UPHELD_SHOWN = 10
TRACES_SHOWN = 6
BACKGROUND_CHARACTERS = 12_000


@dataclass(frozen=True)
class Assignment:
    session: Session
    batch: int
    round: int
    tasks: Sequence[Task]
    waiting: Sequence[Task]
    """Earlier tasks that the parent fails."""
    book: Casebook
    earlier: Sequence[CandidateRow]
    """This batch's candidates so far."""
    parents: Sequence[Candidate]
    branch: int
    stance: str

    def sorted_tasks(self) -> tuple[list[Task], list[Task]]:
        """Those that the first parent fails, and the others. A large batch is shown in part."""
        every = [*self.tasks, *self.waiting]
        failing = [task for task in every if fails(self.book[task.id], self.parents[0])]
        others = [task for task in every if task not in failing]
        return failing[:FAILURES_SHOWN], others[:UPHELD_SHOWN]

    def regression_tasks(self) -> list[Task]:
        """Some confident earlier cases, too old for the race, which must find its own unseen."""
        earlier = [case for case in self.book.values() if case.batch < self.batch]
        old = earlier[: max(0, len(earlier) - 2 * self.session.experiment.judge.recheck)]
        usable = [
            c
            for c in old
            if c.best and c.best.belief >= CONFIDENT and c.task_id not in self.task_ids
        ]
        usable.sort(key=lambda case: digest(self.batch, case.task_id))
        return [row_task(case.task) for case in usable[:UPHELD_SHOWN]]

    @property
    def task_ids(self) -> set[str]:
        return {task.id for task in (*self.tasks, *self.waiting)}


def run_proposer(job: Assignment) -> tuple[Proposal, set[str]]:
    """Also gives the ids of all tasks that the proposer saw, be it as an example in a trace."""
    session, parent = job.session, job.parents[0]
    row = CandidateRow(
        name=f"b{job.branch}r{job.round}",
        branch=job.branch,
        round=job.round,
        stance=job.stance,
        parents=[candidate.name for candidate in job.parents],
        state="failed",
    )
    shown = [task for tasks in job.sorted_tasks() for task in tasks]
    earlier = job.regression_tasks()
    answers = {belief.answer for task in shown + earlier for belief in job.book[task.id].beliefs}
    bench = Workbench(
        session, cached_harness(session.store, parent.harness), shown + earlier, answers
    )
    rehearsal = Rehearsal(session, bench, job.book, shown, parent, earlier)
    finish = run_agent(session, _brief(job, row, bench, rehearsal))
    row = finished(row, replace(finish, usage=finish.usage + rehearsal.usage))
    read = session.store.transcripts.get(finish.transcript)
    seen = job.task_ids | {task.id for task in earlier}
    seen |= {k for k, case in job.book.items() if _holds(read, case.task.prompt)}
    if finish.failure:
        return Proposal(row), seen
    harness = with_examples(session, bench.draft, list(job.book.values()))
    on_batch = replace(parent, attempts={task.id: parent.attempts[task.id] for task in job.tasks})
    return try_out(session, row, harness, bench.measure(), on_batch, job.tasks), seen


def _holds(transcript: str, prompt: str) -> bool:
    """A transcript is JSON, and a tool's result in it is JSON again."""
    inner = json.dumps(prompt, ensure_ascii=False)[1:-1]
    return any(json.dumps(text)[1:-1] in transcript for text in (prompt, inner))


def _brief(job: Assignment, row: CandidateRow, bench: Workbench, rehearsal: Rehearsal) -> Brief:
    session, search = job.session, job.session.experiment.search
    failing, others = job.sorted_tasks()
    tasks = {task.id: task for task in (*failing, *others)}
    told = setting(session, job.tasks[0])
    backgrounds = _backgrounds(session, list(tasks.values()), str(told["guide"]))
    rehearsal.excerpts.skip(*backgrounds)
    traced = failing[:TRACES_SHOWN] or others[:1] if search.evidence == "traces" else []
    cases = render(
        f"{PROMPTS}/cases.md",
        job=job,
        solver=solver_facts(session, job.parents[0]),
        backgrounds=backgrounds,
        varied=len({session.domain.background(task) for task in tasks.values()}) > 1,
        fields=sorted({name for task in tasks.values() for name in task.fields}),
        failing=failing,
        others=others,
        traces={
            task.id: rehearsal.excerpts.short(job.parents[0].attempts[task.id].solve)
            for task in traced
        },
        tried=recall(session, job.batch).rejected,
        signals=search.evidence != "answers",
        room=min(3000, search.context_tokens // len(tasks)),
    )
    sources = [bench.shown(cached_harness(session.store, e.harness)) for e in job.parents]
    limits = {"lines": bench.draft.lines, "most_lines": gates.most_lines(session)}
    assignment = render(
        f"{PROMPTS}/assignment.md", job=job, sources=sources, search=search, **limits
    )

    def answers(task: Task) -> list[str]:
        return [belief.answer for belief in job.book[task.id].beliefs]

    probes = batch_probes(session, tasks, answers) if search.probes else []
    return Brief(
        role="proposer",
        system=render(f"{PROMPTS}/caseworker.md", **told),
        opening=[cases, assignment],
        tools=[*bench.tools(), *rehearsal.tools(), *probes],
        submit=rehearsal.guarded(Tool.of(bench.submit_harness)),
        turns=search.turns,
        place=f"batch{job.batch}/propose/{row.name}",
        scope=row.name,
    )


def _backgrounds(session: Session, tasks: Sequence[Task], guide: str) -> list[str]:
    """Each once, as far as there is room: proposers would otherwise spend turns asking for them."""
    kept, room = list[str](), BACKGROUND_CHARACTERS
    for text in dict.fromkeys(session.domain.background(task) for task in tasks):
        said = {line for known in (guide, *kept) for line in known.splitlines() if len(line) > 60}
        new = "\n".join(line for line in text.splitlines() if line not in said).strip()
        if text not in guide and new and len(new) <= room:
            kept.append(new)
            room -= len(new)
    return kept
