"""Running two harnesses on the same tasks, with a blind ruling wherever their outcomes differ."""

from collections.abc import Sequence

from tthe.comparison.advice import Assessment, assess
from tthe.comparison.pairs import Comparison, Pair, Side
from tthe.domains.evidence import Option
from tthe.evolution.judge.adjudicator import adjudicate
from tthe.evolution.observe import examine, run_harness
from tthe.runs.registration import row_task, task_row
from tthe.runs.rows import Ruling, Solve
from tthe.runs.session import Session
from tthe.tasks.types import Task
from tthe.util.concurrency import gather
from tthe.util.values import well_formed


def compare(session: Session, before: str, after: str, tasks: Sequence[Task]) -> Assessment:
    """On tasks that shaped neither harness, and for which the session is prepared."""
    pairs = gather(lambda task: run_pair(session, before, after, task), tasks)
    comparison = Comparison(before=before, after=after, basis="unseen", pairs=pairs)
    return assess(comparison, session.experiment)


def run_pair(session: Session, before: str, after: str, task: Task) -> Pair:
    """One straight after the other, so that both meet the same data."""
    first, second = (_side(run_harness(session, key, task)) for key in (before, after))
    return ruled(session, Pair(task=task_row(task), before=first, after=second))


def ruled(session: Session, pair: Pair) -> Pair:
    if pair.lead is not None:
        return pair
    task = row_task(pair.task)
    before, after = (_carried_out(session, task, side) for side in (pair.before, pair.after))
    pair = Pair(task=pair.task, before=before, after=after)
    if not pair.changed:
        return pair
    return pair.with_ruling(rule_on(session, task, [before.answer, after.answer]))


def rule_on(session: Session, task: Task, answers: Sequence[str]) -> Ruling:
    found = [examine(session, task, answer) for answer in answers]
    options = [Option(a, f.outcome, f.signals) for a, f in zip(answers, found, strict=True)]
    ruling = adjudicate(session, task, options)
    beliefs = {item.outcome: item for item in ruling.beliefs}
    return ruling.model_copy(update={"beliefs": [beliefs[f.outcome.key] for f in found]})


def _side(solve: Solve) -> Side:
    return Side(**vars(solve))


def _carried_out(session: Session, task: Task, side: Side) -> Side:
    outcome = examine(session, task, side.answer).outcome
    return side.model_copy(update={"outcome": outcome.key, "shown": well_formed(outcome.shown)})
