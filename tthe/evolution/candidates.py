"""Candidates together with what they did, and their answers grouped by outcome."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from tthe.domains.evidence import Option
from tthe.evolution.comparing import side_by_side
from tthe.evolution.observe import Attempt
from tthe.runs.rows import CandidateRow, Evidence, Solve
from tthe.runs.session import Session
from tthe.tasks.types import Task
from tthe.util.concurrency import gather
from tthe.util.values import well_formed


@dataclass(frozen=True, eq=False)
class Candidate:
    """A harness, or a system whose answers were recorded, on one batch."""

    name: str
    harness: str
    attempts: Mapping[str, Attempt]
    card: str = ""
    parent: "Candidate | None" = None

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
    rows: Sequence[CandidateRow], solves: Sequence[Solve], evidence: Sequence[Evidence]
) -> dict[str, Candidate]:
    """The incumbent and the valid children by name, from a batch's tables."""
    found = {(row.harness, row.task_id): row for row in evidence}
    attempts: dict[str, dict[str, Attempt]] = {}
    for solve in solves:
        attempt = Attempt(solve, found[solve.harness, solve.task_id])
        attempts.setdefault(solve.harness, {})[solve.task_id] = attempt
    candidates: dict[str, Candidate] = {}
    for row in rows:
        if row.harness and row.state in ("incumbent", "valid"):
            parent = candidates.get(row.parent or "")
            candidates[row.name] = Candidate(
                row.name, row.harness, attempts[row.harness], row.card, parent
            )
    return candidates


def regrouped(
    session: Session, tasks: Sequence[Task], candidates: Sequence[Candidate]
) -> list[Candidate]:
    """The candidates with outcomes that can be compared. The first keeps its keys."""
    together = gather(
        lambda task: side_by_side(
            session, task, [candidate.answer(task.id) for candidate in candidates]
        ),
        tasks,
    )
    by_task = {task.id: compared for task, compared in zip(tasks, together, strict=True)}

    def attempt(old: Attempt) -> Attempt:
        compared = by_task[old.solve.task_id]
        outcome = compared.outcomes[old.solve.answer]
        update = {"outcome": outcome.key, "shown": well_formed(outcome.shown)}
        usage = old.evidence.usage + compared.usage
        return Attempt(old.solve, old.evidence.model_copy(update={**update, "usage": usage}))

    return [replace(e, attempts={k: attempt(a) for k, a in e.attempts.items()}) for e in candidates]


def is_disputed(task: Task, candidates: Iterable[Candidate]) -> bool:
    return len({candidate.outcome(task.id) for candidate in candidates}) > 1


def options(session: Session, task: Task, candidates: Sequence[Candidate]) -> list[Option]:
    """One answer per outcome. Names, order and clones have no say in which, or in their order."""
    support = _support(task, candidates)
    present = session.domain.present

    def plainest(attempt: Attempt) -> tuple[int, str, str, str]:
        shown = present(attempt.solve.answer)
        return len(shown), shown, attempt.solve.answer, repr(attempt.evidence.signals)

    result = []
    together = side_by_side(
        session, task, [candidate.answer(task.id) for candidate in candidates]
    ).outcomes
    for key in sorted(support):
        alike = [
            candidate.attempts[task.id]
            for candidate in candidates
            if candidate.outcome(task.id) == key
        ]
        chosen = min(alike, key=plainest)
        outcome = together[chosen.solve.answer]
        # The stored key stands, should the task's environment have changed since.
        outcome = outcome.model_copy(update={"key": key})
        result.append(Option(chosen.solve.answer, outcome, chosen.evidence.signals, support[key]))
    return result


def _support(task: Task, candidates: Sequence[Candidate]) -> dict[str, float]:
    """Each outcome's share of the times that it was reached independently.

    A child that keeps its parent's outcome inherits it, siblings that move to the same outcome
    count once, and so do systems that give the same answer to every task.
    """
    origins = {
        (candidate.outcome(task.id), _origin(candidate, task.id)) for candidate in candidates
    }
    counts = Counter(outcome for outcome, _ in origins)
    return {outcome: count / len(origins) for outcome, count in counts.items()}


def _origin(candidate: Candidate, task_id: str) -> tuple[bool, tuple[str, ...]]:
    while candidate.parent and candidate.parent.outcome(task_id) == candidate.outcome(task_id):
        candidate = candidate.parent
    source = candidate.parent or candidate
    return source is candidate, tuple(map(source.answer, source.attempts))
