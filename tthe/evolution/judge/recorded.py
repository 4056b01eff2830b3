"""A judge on recorded answers: which of several systems is best, without labels?"""

from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any

from tthe.errors import BadInput
from tthe.evolution.candidates import Candidate, by_task, regrouped
from tthe.evolution.judge.contest import Contest
from tthe.evolution.judge.judges import decide
from tthe.evolution.observe import Attempt, gather_evidence
from tthe.harness.trace import OK
from tthe.runs.rows import Solve, Verdict
from tthe.runs.session import Session
from tthe.tasks.types import Task
from tthe.util.concurrency import gather

Answers = Mapping[str, Mapping[str, str]]
"""System -> task id -> answer."""


def recorded_candidates(
    session: Session, tasks: Sequence[Task], answers: Answers
) -> list[Candidate]:
    """A missing answer is a failed one."""
    # The adjudicator asks for the round trips that it reads; the agentic judge reads them all.
    round_trips = session.experiment.judge.kind == "agentic"

    def attempt(pair: tuple[str, Task]) -> Attempt:
        system, task = pair
        answer = answers[system].get(task.id, "")
        status = OK if task.id in answers[system] else "missing"
        solve = Solve(harness="", task_id=task.id, status=status, answer=answer, trace="")
        return Attempt(solve, gather_evidence(session, task, solve, round_trips))

    attempts = gather(attempt, [(system, task) for system in answers for task in tasks], width=32)
    candidates = [
        Candidate(system, "", by_task(attempts[i * len(tasks) : (i + 1) * len(tasks)]))
        for i, system in enumerate(answers)
    ]
    return regrouped(session, tasks, candidates)


def select(
    session: Session,
    batches: Sequence[Sequence[Task]],
    answers: Answers,
    incumbent: str | None = None,
) -> list[Verdict]:
    if incumbent is not None and incumbent not in answers:
        raise BadInput(f"No system is named `{incumbent}`. The file has {', '.join(answers)}.")

    def verdict(batch: int) -> Verdict:
        candidates = recorded_candidates(session, batches[batch], answers)
        holder = next((candidate for candidate in candidates if candidate.name == incumbent), None)
        return decide(session, Contest(batches[batch], candidates, holder, f"select{batch}"))

    return gather(verdict, range(len(batches)), width=8)


def overall(verdicts: Sequence[Verdict]) -> list[dict[str, Any]]:
    """The systems over all batches, best first. A tied batch counts for each that shares it."""
    systems = [
        {
            "system": name,
            "belief": sum(s.score or 0 for v in verdicts for s in v.standings if s.name == name),
            "batches_won": sum(name in (v.tied or [v.winner]) for v in verdicts if not v.failed),
        }
        for name in (standing.name for standing in verdicts[0].standings)
    ]
    return sorted(systems, key=itemgetter("belief", "batches_won"), reverse=True)
