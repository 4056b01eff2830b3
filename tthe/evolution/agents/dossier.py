"""What an agent may read about a batch's candidates: an overview, and tools for the detail."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from tthe.evolution.agents.probes import batch_probes, find_task
from tthe.evolution.candidates import Candidate, is_disputed, options
from tthe.evolution.observe import read_trace
from tthe.experiment.search import Visibility
from tthe.harness.stored import cached_harness
from tthe.runs.session import Session
from tthe.tasks.types import Task
from tthe.util.templates import render
from tthe.util.tools import Tool, ToolError
from tthe.util.values import head_and_tail

PAGE_CHARACTERS = 10_000


@dataclass(frozen=True)
class Dossier:
    session: Session
    tasks: Sequence[Task]
    candidates: Sequence[Candidate]
    evidence: Visibility
    probes: bool

    @cached_property
    def _tasks(self) -> dict[str, Task]:
        return {task.id: task for task in self.tasks}

    def overview(self) -> str:
        """Every task and outcome in about a third of the context, however large the batch."""
        characters = self.session.experiment.search.context_tokens * 4 // 3
        parts = sum(1 + 2 * len(self._groups(task)) for task in self.tasks)
        return self._render(self.tasks, room=min(3000, max(80, characters // parts)), cards=True)

    def tools(self) -> list[Tool]:
        tools = [Tool.of(self.compare_outcomes)]
        if all(candidate.harness for candidate in self.candidates):
            tools.append(Tool.of(self.read_source))
            if self.evidence == "traces":
                tools += [Tool.of(self.list_traces), Tool.of(self.read_trace)]
        if self.probes:
            tools += batch_probes(self.session, self._tasks, self._answers)
        return tools

    def candidate(self, name: str) -> Candidate:
        for candidate in self.candidates:
            if candidate.name == name:
                return candidate
        raise ToolError(
            f"`candidate` must be one of: {', '.join(e.name for e in self.candidates)}."
        )

    def task(self, task_id: str | int) -> Task:
        return find_task(self._tasks, task_id)

    def _groups(self, task: Task) -> list[list[Candidate]]:
        """The candidates by outcome, in the order in which answers are numbered."""
        groups: dict[str, list[Candidate]] = {}
        for candidate in self.candidates:
            groups.setdefault(candidate.outcome(task.id), []).append(candidate)
        return list(groups.values())

    def _answers(self, task: Task) -> list[str]:
        return [group[0].answer(task.id) for group in self._groups(task)]

    def _render(self, tasks: Sequence[Task], room: int, cards: bool = False) -> str:
        return render(
            "evolution/agents/prompts/overview.md",
            candidates=self.candidates if cards else [],
            tasks=[(task, self._groups(task)) for task in tasks],
            room=room,
            signals=self.evidence != "answers",
        )

    def compare_outcomes(self, task_id: str | int | None = None) -> str:
        """One task at length, and how its answers differ. Without `task_id`: which tasks do."""
        if task_id is None:
            disputed = [task.id for task in self.tasks if is_disputed(task, self.candidates)]
            return f"Outcomes differ on: {', '.join(disputed) or 'no task'}."
        task = self.task(task_id)
        text = self._render([task], room=PAGE_CHARACTERS)
        if self.evidence == "answers" or not is_disputed(task, self.candidates):
            return text
        by_key = {o.outcome.key: o for o in options(self.session, task, self.candidates)}
        ordered = [by_key[group[0].outcome(task.id)] for group in self._groups(task)]
        return f"{text}\n\n{self.session.domain.difference(task, ordered)}"

    def read_source(self, candidate: str) -> str:
        """A candidate's harness."""
        return cached_harness(self.session.store, self.candidate(candidate).harness).listing()

    def list_traces(self, candidate: str) -> str:
        """One line per task for a candidate: its status, model calls and tokens."""
        solves = [attempt.solve for attempt in self.candidate(candidate).attempts.values()]
        return "\n".join(
            f"{s.task_id}: {s.status}, {len(s.usage)} model calls,"
            f" {sum(u.tokens for u in s.usage)} tokens"
            for s in solves
        )

    def read_trace(self, candidate: str, task_id: str | int, page: int | None = None) -> str:
        """Each prompt, reply, tool call and result of one solve, then its final answer.

        A long trace is shown head and tail; give `page` (from 1) to read it all in order.
        """
        solve = self.candidate(candidate).attempts[self.task(task_id).id].solve
        return self.trace_text(solve.trace, page)

    def trace_text(self, key: str, page: int | None = None) -> str:
        trace = read_trace(self.session.store, key)
        steps = trace.steps()
        pages = max(1, -(-len(steps) // PAGE_CHARACTERS))
        if page is None:
            steps = head_and_tail(steps, PAGE_CHARACTERS)
        elif 1 <= page <= pages:
            steps = steps[(page - 1) * PAGE_CHARACTERS : page * PAGE_CHARACTERS]
        else:
            raise ToolError(f"This trace has pages 1 to {pages}.")
        return render(
            "evolution/agents/prompts/trace.md", trace=trace, steps=steps, page=page, pages=pages
        )
