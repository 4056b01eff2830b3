"""The review of a batch, and what the owner's feedback adds to it."""

import math
from collections.abc import Sequence

from tthe.domains.loading import feedback
from tthe.evolution.candidates import Candidate
from tthe.evolution.casebook import earlier_cases, uses_examples
from tthe.evolution.observe import observe_harness
from tthe.evolution.review.cases import Answers, new_case, overruled, review
from tthe.evolution.standings import FAILING, signals_by_answer
from tthe.harness.stored import cached_harness
from tthe.runs.arrivals import arrived_feedback
from tthe.runs.registration import read_registration, row_task
from tthe.runs.rows import Case
from tthe.runs.session import Session
from tthe.tasks.feedback import Feedback, combined
from tthe.tasks.types import Task
from tthe.util.concurrency import gather
from tthe.util.values import digest

SAMPLE = 0.3


def review_batch(
    session: Session, batch: int, tasks: Sequence[Task], incumbent: Candidate
) -> list[Case]:
    """The seed's answer is ruled on beside the incumbent's, which tells without labels what
    evolution has gained so far.
    """
    experiment = session.experiment
    if not experiment.reviews:
        return []
    said = _feedback(session)
    seed = read_registration(session.store, experiment.name).seed_harness
    chosen = _worth_a_review(session, tasks, incumbent) | said.keys()

    def one(task: Task) -> Case:
        if task.id not in chosen:
            return new_case(task, batch)
        attempts = [incumbent.attempts[task.id]]
        attempts += observe_harness(session, seed, [task], round_trips=False)
        answers = signals_by_answer(attempts)
        return _reviewed(session, new_case(task, batch), answers, said.get(task.id))

    return gather(one, tasks)


def review_late_feedback(session: Session, batch: int) -> list[Case]:
    """Earlier cases, ruled on afresh with what the owner has said of them since."""
    said = _feedback(session) if session.experiment.reviews else {}
    book = earlier_cases(session, batch) if said else {}

    def one(old: Case) -> Case:
        case = new_case(row_task(old.task), old.batch)
        answers = dict.fromkeys(belief.answer for belief in old.beliefs[:1]) or {"": None}
        return _reviewed(session, case, answers, said[old.task_id])

    return gather(one, [c for k, c in book.items() if k in said and _told(said[k]) != c.feedback])


def _feedback(session: Session) -> dict[str, Feedback]:
    arrived = arrived_feedback(session.store, session.experiment)
    return combined([*arrived, *feedback(session.domain).items()])


def _worth_a_review(session: Session, tasks: Sequence[Task], incumbent: Candidate) -> set[str]:
    """None where nothing would read the cases. Where reviews are dear, the most doubtful."""
    harness = cached_harness(session.store, incumbent.harness)
    if not (session.experiment.search.rounds or uses_examples(session, harness)):
        return set()

    def doubt(task: Task) -> tuple[int, str]:
        signals = incumbent.attempts[task.id].evidence.signals
        return -sum(s.passed is False for s in signals), digest(session.experiment.seed, task.hash)

    count = max(2, math.ceil(SAMPLE * len(tasks))) if session.domain.costly_review else len(tasks)
    return {task.id for task in sorted(tasks, key=doubt)[:count]}


def _reviewed(session: Session, case: Case, answers: Answers, said: Feedback | None) -> Case:
    incoming = next(iter(answers))
    case = review(session, case.model_copy(update={"feedback": _told(said)}), answers)
    if said and said.liked is not None:
        case = overruled(session, case, said.answer or incoming, float(said.liked))
    if said and said.correction:
        case = overruled(session, case, said.correction, 1.0)
    found = case.find(incoming)
    return case.model_copy(update={"waiting": found is not None and found.belief < FAILING})


def _told(said: Feedback | None) -> str:
    if said is None:
        return ""
    about = "the answer that was given" if said.answer is None else f"this answer: {said.answer}"
    rating = {True: f"They accepted {about}", False: f"They rejected {about}", None: ""}[said.liked]
    correction = said.correction and f"The right answer is: {said.correction}"
    return "\n".join(filter(None, [rating, said.comment, correction]))
