"""One task's case: the judge rules on the answers that it does not know yet."""

from collections.abc import Mapping, Sequence

from tthe.domains.evidence import FAILED, Option, Outcome, Signal
from tthe.evolution.comparing import side_by_side
from tthe.evolution.judge.adjudicator import adjudicate
from tthe.evolution.observe import examine
from tthe.runs.registration import row_task, task_row
from tthe.runs.rows import Belief, Case, Ruling
from tthe.runs.session import Session
from tthe.tasks.types import Task
from tthe.util.values import head_and_tail, well_formed

Answers = Mapping[str, Sequence[Signal] | None]
"""Each with the signals of the solve that gave it, if those are known."""

SETTLED = 0.9
"""Where a task has one right outcome and the judge is this sure of it, others need no ruling."""
SHOWN_CHARACTERS = 1000


def new_case(task: Task, batch: int = 0) -> Case:
    return Case(task_id=task.id, beliefs=[], task=task_row(task), batch=batch)


def rule_on(session: Session, task: Task, answers: Sequence[str]) -> Ruling:
    """A blind ruling with one belief for each answer, in their order. It has none if it failed."""
    case = weigh(session, new_case(task), dict.fromkeys(answers))
    beliefs = [] if case.failure else [found for a in answers if (found := case.find(a))]
    return Ruling(**case.model_dump(include=set(Ruling.model_fields)) | {"beliefs": beliefs})


def review(session: Session, case: Case, answers: Answers) -> Case:
    """As `weigh`, and the judge may write a better answer."""
    return weigh(session, case, answers, may_answer=not session.domain.costly_review)


def settle_dispute(session: Session, case: Case, answers: Answers) -> Case:
    """As `weigh`, but answers that all agree are not worth a ruling."""
    if all(map(case.find, answers)):
        return case
    compared = side_by_side(session, row_task(case.task), list(answers))
    case = case.model_copy(update={"usage": case.usage + compared.usage})
    disputed = len({outcome.key for outcome in compared.outcomes.values()}) > 1
    return weigh(session, case, answers) if disputed else case


def weigh(session: Session, case: Case, answers: Answers, may_answer: bool = False) -> Case:
    """The case with a belief in each of `answers`, unless the judge fails."""
    case, new = place(session, case, list(answers))
    unknown = {answer: outcome for answer, outcome in new.items() if not case.find(answer)}
    if not unknown and may_answer and not case.best:
        unknown = new  # All of them failed, which leaves the judge to write one.
    if not unknown:
        return case
    best = case.best
    if (
        best
        and best.belief >= SETTLED
        and all(_rules_out(session, case, best.answer, a) for a in unknown)
    ):
        return _believing(case, unknown, {o.key: 1 - best.belief for o in unknown.values()})
    return _ruled(session, case, unknown, answers, may_answer)


def _rules_out(session: Session, case: Case, right: str, other: str) -> bool:
    if not session.domain.one_right_outcome:
        return False
    both = side_by_side(session, row_task(case.task), [right, other]).outcomes
    return session.domain.rules_out(right, both[right], both[other])


def place(session: Session, case: Case, answers: Sequence[str]) -> tuple[Case, dict[str, Outcome]]:
    """Answers that fail or have a known outcome join the case. Also gives each new outcome."""
    fresh = [answer for answer in dict.fromkeys(answers) if not case.find(answer)]
    if not fresh:
        return case, {}
    known = {b.outcome: b for b in case.beliefs[::-1] if b.outcome != FAILED}
    keys = {belief.answer: key for key, belief in known.items()}
    compared = side_by_side(session, row_task(case.task), [*keys, *fresh], keys)
    new = {answer: compared.outcomes[answer] for answer in fresh}
    believed = {FAILED: 0.0} | {key: belief.belief for key, belief in known.items()}
    case = case.model_copy(update={"usage": case.usage + compared.usage})
    return _believing(case, new, believed), new


def _ruled(
    session: Session, case: Case, unknown: Mapping[str, Outcome], answers: Answers, may_answer: bool
) -> Case:
    task, best = row_task(case.task), case.best
    shown = dict(unknown)
    if best and best.belief >= 0.5:
        # Two answers are easier to tell apart side by side, so the one upheld so far is shown too.
        keys = {best.answer: best.outcome}
        again = side_by_side(session, task, [best.answer, *unknown], keys).outcomes[best.answer]
        shown[best.answer] = again
    options = _options(session, task, shown, answers)
    ruling = adjudicate(
        session, task, options, may_answer=may_answer, feedback=case.feedback, round_trips=False
    )
    case = case.model_copy(
        update={
            "reason": ruling.reason or case.reason,
            "failure": ruling.failure,
            "transcripts": case.transcripts + ruling.transcripts,
            "usage": case.usage + ruling.usage,
        }
    )
    if ruling.failure:
        return case
    believed = {belief.outcome: belief.belief for belief in ruling.beliefs} | {FAILED: 0.0}
    case = _believing(case, unknown, believed)
    return _with_own_answer(session, case, ruling) if ruling.answer else case


def _options(
    session: Session, task: Task, outcomes: Mapping[str, Outcome], answers: Answers
) -> list[Option]:
    """The plainest answer of each outcome."""
    present = session.domain.present
    ranked = sorted(outcomes, key=lambda a: (len(present(a)), present(a), a), reverse=True)
    plainest = {outcomes[answer].key: answer for answer in ranked}
    return [
        Option(a, outcomes[a], answers.get(a) or examine(session, task, a).signals)
        for a in plainest.values()
    ]


def _with_own_answer(session: Session, case: Case, ruling: Ruling) -> Case:
    """If it has the outcome of an answer that the judge doubted, that doubt stands."""
    case, new = place(session, case, [ruling.answer])
    unknown = {answer: outcome for answer, outcome in new.items() if not case.find(answer)}
    case = _believing(case, unknown, {o.key: ruling.confidence for o in unknown.values()})
    return case.model_copy(update=ruling.model_dump(include={"answer", "confidence"}))


def overruled(session: Session, case: Case, answer: str, belief: float) -> Case:
    """What the owner says of an answer holds for its outcome, whatever a judge says."""
    case, new = place(session, case, [answer])
    found = case.find(answer)
    key = found.outcome if found else new[answer].key
    if key == FAILED:
        return case
    case = _believing(case, new, {key: belief})
    fixed = {"belief": belief, "from_owner": True}
    beliefs = [b.model_copy(update=fixed) if b.outcome == key else b for b in case.beliefs]
    if belief == 1:
        wrong = {
            b.outcome
            for b in beliefs
            if b.outcome != key and _rules_out(session, case, answer, b.answer)
        }
        others = {**fixed, "belief": 0.0}
        beliefs = [b.model_copy(update=others) if b.outcome in wrong else b for b in beliefs]
    return case.model_copy(update={"beliefs": beliefs})


def _believing(case: Case, outcomes: Mapping[str, Outcome], believed: Mapping[str, float]) -> Case:
    """Adds the answers whose outcome has a belief, and updates those that the case has."""
    owned = {b.outcome: b.belief for b in case.beliefs if b.from_owner}
    believed = {**believed, **owned}
    old = [b.model_copy(update={"belief": believed.get(b.outcome, b.belief)}) for b in case.beliefs]
    added = [
        Belief(
            outcome=outcome.key,
            answer=answer,
            belief=round(believed[outcome.key], 6),
            shown=head_and_tail(well_formed(outcome.shown), SHOWN_CHARACTERS),
            from_owner=outcome.key in owned,
        )
        for answer, outcome in outcomes.items()
        if outcome.key in believed and not case.find(answer)
    ]
    return case.model_copy(update={"beliefs": old + added})
