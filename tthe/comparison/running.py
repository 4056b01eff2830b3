"""Running two harnesses on the same tasks, with a blind ruling wherever their outcomes differ."""

from itertools import chain
from pathlib import Path

from tthe.comparison.choosing import Trial, choose, choose_among
from tthe.comparison.pairs import Basis, Comparison, Pair, Side
from tthe.comparison.recorded import recorded_pairs, save_comparison
from tthe.domains.evidence import Outcome
from tthe.domains.loading import load_tasks
from tthe.errors import BadInput
from tthe.evolution.comparing import side_by_side
from tthe.evolution.observe import run_harness
from tthe.evolution.review import rule_on
from tthe.evolution.review.cases import SHOWN_CHARACTERS
from tthe.experiment import Experiment
from tthe.runs.arrivals import read_arrivals, show_arrivals
from tthe.runs.folders import has_task_rows
from tthe.runs.history import History, history
from tthe.runs.registration import read_registration, read_stream, row_task, task_row
from tthe.runs.session import Session
from tthe.tasks.types import Task
from tthe.util.concurrency import gather
from tthe.util.formatting import counted
from tthe.util.values import head_and_tail, well_formed


def compare_in_stream(
    session: Session, before: str, after: str, tasks_file: str | None
) -> Comparison:
    """On the fairest tasks that the experiment has, or else on those of the session's task file.

    What the stream has run and ruled on is not done again. The comparison is kept for the report.
    """
    store, name = session.store, session.experiment.name
    past = history(store, name)
    basis, trials = _trials(session, past, before, after, tasks_file)
    as_it_ran = _has_same_settings(session)
    recorded = recorded_pairs(past, before, trials) if as_it_ran else [None] * len(trials)
    work = list(zip(trials, recorded, strict=True))
    if due := [trial.task for trial, pair in work if pair is None or pair.lead is None]:
        session.notify(f"Comparing {before[:12]} and {after[:12]} on {counted(len(due), 'task')}.")
        session.prepare(due)

    def complete(item: tuple[Trial, Pair | None]) -> Pair:
        trial, pair = item
        return ruled(session, pair) if pair else run_pair(session, before, trial.after, trial.task)

    comparison = Comparison(
        before=before,
        after=after,
        basis=basis,
        pairs=gather(complete, work),
        commits=len(past.chain),
        tasks_file=tasks_file,
    )
    if as_it_ran:
        save_comparison(store, name, comparison)
    return comparison


def with_tasks(experiment: Experiment, path: Path, ids: Path | None = None) -> Experiment:
    tasks = experiment.tasks.further(path.expanduser().resolve(), ids)
    return experiment.model_copy(update={"tasks": tasks})


def _trials(
    session: Session, past: History, before: str, after: str, tasks_file: str | None
) -> tuple[Basis, list[Trial]]:
    store, name, domain = session.store, session.experiment.name, session.domain
    whole = read_stream(store, name)
    stream = whole[: len(past.chain)]
    if tasks_file:
        tasks = load_tasks(domain)
        if not (trials := choose_among(past, stream, before, after, tasks)):
            raise BadInput(f"Every task in {tasks_file} has shaped one of the harnesses.")
        if left_out := len(tasks) - len(trials):
            session.notify(f"Left out, for having shaped a harness: {counted(left_out, 'task')}.")
        return "unseen", trials
    show_arrivals(store, domain)
    arrived = map(row_task, read_arrivals(store, name))
    known = [*chain(*whole), *arrived, *(load_tasks(domain) if has_task_rows(domain) else ())]
    committed = {task.hash for task in chain(*stream)}
    fresh = {task.hash: task for task in known if task.hash not in committed}
    return choose(past, stream, before, after, list(fresh.values()))


def _has_same_settings(session: Session) -> bool:
    stored = read_registration(session.store, session.experiment.name)
    current = stored.model_copy(update={"experiment": session.experiment})
    return current.fixed_settings() == stored.fixed_settings()


def run_pair(session: Session, before: str, after: str, task: Task) -> Pair:
    """One straight after the other, so that both meet the same data."""
    first, second = (Side(**vars(run_harness(session, key, task))) for key in (before, after))
    return ruled(session, Pair(task=task_row(task), before=first, after=second))


def ruled(session: Session, pair: Pair) -> Pair:
    if pair.lead is not None:
        return pair
    task, answers = row_task(pair.task), [pair.before.answer, pair.after.answer]
    outcomes = side_by_side(session, task, answers).outcomes
    before, after = (
        _with_outcome(side, outcomes[side.answer]) for side in (pair.before, pair.after)
    )
    pair = Pair(task=pair.task, before=before, after=after)
    return pair.with_ruling(rule_on(session, task, answers)) if pair.changed else pair


def _with_outcome(side: Side, outcome: Outcome) -> Side:
    shown = head_and_tail(well_formed(outcome.shown), SHOWN_CHARACTERS)
    return side.model_copy(update={"outcome": outcome.key, "shown": shown})
