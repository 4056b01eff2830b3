"""How candidates stand against each other, by the cases of the tasks that they were run on."""

from collections.abc import Iterable, Sequence

from tthe.domains.evidence import Signal
from tthe.evolution.candidates import Candidate
from tthe.evolution.casebook import Casebook, by_id
from tthe.evolution.judge.acceptance import Footprint, compare, price
from tthe.evolution.observe import Attempt
from tthe.evolution.review.cases import Answers, settle_dispute, weigh
from tthe.harness.stored import cached_harness
from tthe.runs.rows import Case, Challenge
from tthe.runs.session import Session
from tthe.tasks.types import Task
from tthe.util.concurrency import gather

FAILING = 0.5


def weighed(
    session: Session,
    book: Casebook,
    tasks: Sequence[Task],
    candidates: Sequence[Candidate],
    disputes_only: bool = False,
) -> Casebook:
    """The cases of `tasks`, with the candidates' answers in them."""

    def one(task: Task) -> Case:
        case = book[task.id]
        rule = settle_dispute if disputes_only or not case.beliefs else weigh
        return rule(
            session,
            case,
            signals_by_answer(candidate.attempts[task.id] for candidate in candidates),
        )

    return by_id(gather(one, tasks))


def signals_by_answer(attempts: Iterable[Attempt]) -> Answers:
    answers: dict[str, Sequence[Signal]] = {}
    for attempt in attempts:
        answers.setdefault(attempt.solve.answer, attempt.evidence.signals)
    return answers


def fails(case: Case, candidate: Candidate) -> bool:
    found = case.find(candidate.answer(case.task_id))
    return found is not None and found.belief < FAILING


def against(session: Session, book: Casebook, candidate: Candidate, rival: Candidate) -> Challenge:
    """On all the tasks that `candidate` was run on."""
    found = (
        _pair(book[key], candidate.answer(key), rival.answer(key)) for key in candidate.attempts
    )
    mine, theirs = (
        Footprint(
            [side.attempts[key].solve for key in candidate.attempts],
            cached_harness(session.store, side.harness).lines,
        )
        for side in (candidate, rival)
    )
    cost = price(session.experiment, mine, theirs)
    pairs = [pair for pair in found if pair]
    return compare(session.experiment, candidate.name, pairs, len(candidate.attempts), cost)


def _pair(case: Case, answer: str, rivals: str) -> tuple[float, float] | None:
    """None where the two agree. A dispute that the judge failed on counts for the rival."""
    mine, theirs = case.find(answer), case.find(rivals)
    if mine and theirs:
        return None if mine.outcome == theirs.outcome else (mine.belief, theirs.belief)
    return (0.0, 1.0) if case.failure and answer != rivals else None
