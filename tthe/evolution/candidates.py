"""Candidates together with what they did, and their answers grouped by outcome."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from tthe.domains.evidence import Option
from tthe.evolution.comparing import side_by_side
from tthe.evolution.observe import Attempt
from tthe.runs.rows import Candidate, Evidence, Solve
from tthe.runs.session import Session
from tthe.tasks.types import Task
from tthe.util.concurrency import gather
from tthe.util.values import well_formed


@dataclass(frozen=True, eq=False)
class Entry:
    """A harness, or a system whose answers were recorded, on one batch."""

    name: str
    harness: str
    attempts: Mapping[str, Attempt]
    card: str = ""
    parent: "Entry | None" = None

    def outcome(self, task_id: str) -> str:
        return self.attempts[task_id].evidence.outcome

    def answer(self, task_id: str) -> str:
        return self.attempts[task_id].solve.answer

    @property
    def outcomes(self) -> tuple[str, ...]:
        return tuple(map(self.outcome, self.attempts))

    @property
    def tokens(self) -> int:
        return sum(u.tokens for attempt in self.attempts.values() for u in attempt.solve.usage)


def by_task(attempts: Iterable[Attempt]) -> dict[str, Attempt]:
    return {attempt.solve.task_id: attempt for attempt in attempts}


def assemble(
    candidates: Sequence[Candidate], solves: Sequence[Solve], evidence: Sequence[Evidence]
) -> dict[str, Entry]:
    """The incumbent and the valid children by name, from a batch's tables."""
    found = {(row.harness, row.task_id): row for row in evidence}
    attempts: dict[str, dict[str, Attempt]] = {}
    for solve in solves:
        attempt = Attempt(solve, found[solve.harness, solve.task_id])
        attempts.setdefault(solve.harness, {})[solve.task_id] = attempt
    entries: dict[str, Entry] = {}
    for row in candidates:
        if row.harness and row.state in ("incumbent", "valid"):
            parent = entries.get(row.parent or "")
            entries[row.name] = Entry(
                row.name, row.harness, attempts[row.harness], row.card, parent
            )
    return entries


def regrouped(session: Session, tasks: Sequence[Task], entries: Sequence[Entry]) -> list[Entry]:
    """The entries with outcomes that can be compared. The first keeps its keys."""
    together = gather(
        lambda task: side_by_side(session, task, [entry.answer(task.id) for entry in entries]),
        tasks,
    )
    by_task = {task.id: compared for task, compared in zip(tasks, together, strict=True)}

    def attempt(old: Attempt) -> Attempt:
        compared = by_task[old.solve.task_id]
        outcome = compared.outcomes[old.solve.answer]
        update = {"outcome": outcome.key, "shown": well_formed(outcome.shown)}
        usage = old.evidence.usage + compared.usage
        return Attempt(old.solve, old.evidence.model_copy(update={**update, "usage": usage}))

    return [replace(e, attempts={k: attempt(a) for k, a in e.attempts.items()}) for e in entries]


def is_disputed(task: Task, entries: Iterable[Entry]) -> bool:
    return len({entry.outcome(task.id) for entry in entries}) > 1


def options(session: Session, task: Task, entries: Sequence[Entry]) -> list[Option]:
    """One answer per outcome. Names, order and clones have no say in which, or in their order."""
    support = _support(task, entries)
    present = session.domain.present

    def plainest(attempt: Attempt) -> tuple[int, str, str, str]:
        shown = present(attempt.solve.answer)
        return len(shown), shown, attempt.solve.answer, repr(attempt.evidence.signals)

    result = []
    together = side_by_side(session, task, [entry.answer(task.id) for entry in entries]).outcomes
    for key in sorted(support):
        alike = [entry.attempts[task.id] for entry in entries if entry.outcome(task.id) == key]
        chosen = min(alike, key=plainest)
        outcome = together[chosen.solve.answer]
        # The stored key stands, should the task's environment have changed since.
        outcome = outcome.model_copy(update={"key": key})
        result.append(Option(chosen.solve.answer, outcome, chosen.evidence.signals, support[key]))
    return result


def _support(task: Task, entries: Sequence[Entry]) -> dict[str, float]:
    """Each outcome's share of the times that it was reached independently.

    A child that keeps its parent's outcome inherits it, siblings that move to the same outcome
    count once, and so do systems that give the same answer to every task.
    """
    origins = {(entry.outcome(task.id), _origin(entry, task.id)) for entry in entries}
    counts = Counter(outcome for outcome, _ in origins)
    return {outcome: count / len(origins) for outcome, count in counts.items()}


def _origin(entry: Entry, task_id: str) -> tuple[bool, tuple[str, ...]]:
    while entry.parent and entry.parent.outcome(task_id) == entry.outcome(task_id):
        entry = entry.parent
    source = entry.parent or entry
    return source is entry, tuple(map(source.answer, source.attempts))
