"""The default judge: challengers race the incumbent on the batch, then on earlier cases."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tthe.evolution.candidates import Candidate, by_task
from tthe.evolution.casebook import Casebook
from tthe.evolution.judge.acceptance import is_lost, is_won
from tthe.evolution.observe import observe_harness
from tthe.evolution.standings import against, weighed
from tthe.runs.registration import row_task
from tthe.runs.rows import Challenge
from tthe.runs.session import Session
from tthe.tasks.types import Task
from tthe.util.concurrency import gather

LAP_TASKS = 10
RUNNERS = 2


@dataclass(frozen=True)
class Race:
    comparisons: list[Challenge]
    """Where each challenger stopped."""
    finalists: list[Challenge]
    """Those that ran to the end, best first."""
    candidates: list[Candidate]
    """With their attempts on earlier tasks."""
    book: Casebook


def unseen_tasks(session: Session, book: Casebook, batch: int, since: int) -> list[Task]:
    """The latest earlier tasks that no proposer was shown as such from batch `since` on.

    Nor may they repeat a task of the batch or one that was shown, or share its group.
    """
    shown = [case.task for case in book.values() if case.batch == batch or case.seen >= since]
    groups = {task.group for task in shown} - {None}
    prompts = {task.prompt for task in shown}
    pool = (case.task for case in reversed(book.values()))
    unseen = [task for task in pool if task.group not in groups and task.prompt not in prompts]
    return [row_task(task) for task in unseen[: session.experiment.judge.recheck]]


def race(
    session: Session,
    book: Casebook,
    base: Candidate,
    challengers: Sequence[Candidate],
    unseen: list[Task],
) -> Race:
    """Clear losers stop early, and so does a clear winner after one lap."""
    latest = {candidate.name: candidate for candidate in (base, *challengers)}
    results = {candidate.name: against(session, book, candidate, base) for candidate in challengers}

    def leaders(names: Sequence[str]) -> list[str]:
        alive = [name for name in names if not is_lost(results[name])]
        return sorted(alive, key=lambda name: -results[name].worth)[:RUNNERS]

    running = leaders(list(results))
    for start in range(0, len(unseen), LAP_TASKS):
        if not running or (start and is_won(results[running[0]])):
            break
        tasks = unseen[start : start + LAP_TASKS]
        lap = _lap(session, [latest[name] for name in (base.name, *running)], tasks)
        book = book | weighed(session, book, tasks, lap, disputes_only=True)
        latest |= {candidate.name: candidate for candidate in lap}
        results |= {
            candidate.name: against(session, book, candidate, lap[0]) for candidate in lap[1:]
        }
        running = leaders(running)
    finalists = [results[name] for name in running]
    return Race(list(results.values()), finalists, list(latest.values()), book)


def _lap(
    session: Session, candidates: Sequence[Candidate], tasks: Sequence[Task]
) -> list[Candidate]:
    def run(candidate: Candidate) -> Candidate:
        attempts = observe_harness(session, candidate.harness, tasks, round_trips=False)
        return replace(candidate, attempts={**candidate.attempts, **by_task(attempts)})

    return gather(run, candidates)
