"""The three judges, behind one function: `decide`."""

from collections.abc import Callable, Sequence

from tthe.domains.evidence import Option
from tthe.evolution.candidates import Candidate, options
from tthe.evolution.judge.adjudicator import adjudicate, averaged
from tthe.evolution.judge.agentic import judge_as_agent
from tthe.evolution.judge.contest import Contest, Tally
from tthe.runs.rows import Belief, Ruling, Verdict
from tthe.runs.session import Session
from tthe.tasks.types import Task
from tthe.util.concurrency import gather

Judge = Callable[[Session, Contest], Verdict]


def decide(session: Session, contest: Contest) -> Verdict:
    kind = session.experiment.judge.kind
    # The paper's judge may prefer one harness's code to another's when all their answers agree.
    sole = len(contest.candidates) == 1
    if sole or not (contest.disputed or (kind == "agentic" and contest.candidates[0].harness)):
        return add_up(session, contest, [])
    return JUDGES[kind](session, contest)


def rule_on_disputes(session: Session, contest: Contest) -> list[Ruling]:
    rule = weigh_signals if session.experiment.judge.kind == "signals" else adjudicate
    return gather(
        lambda task: rule(session, task, options(session, task, contest.candidates)),
        contest.disputed,
    )


def weigh_signals(session: Session, task: Task, choices: Sequence[Option]) -> Ruling:
    weighed = zip(choices, session.domain.beliefs(task, choices), strict=True)
    beliefs = [Belief(outcome=o.outcome.key, answer=o.answer, belief=b) for o, b in weighed]
    return Ruling(task_id=task.id, beliefs=beliefs)


def judge_by_signals(session: Session, contest: Contest) -> Verdict:
    return add_up(session, contest, rule_on_disputes(session, contest))


def judge_by_rulings(session: Session, contest: Contest) -> Verdict:
    """Rule on each dispute. Where the lead rests on one or two, ask those again, reversed."""
    rulings = rule_on_disputes(session, contest)
    if any(ruling.failure for ruling in rulings):
        return add_up(session, contest, rulings)
    decisive = Tally(rulings).decisive_tasks(contest, session.experiment.judge.margin)
    tasks = {task.id: task for task in contest.tasks}

    def confirmed(ruling: Ruling) -> Ruling:
        if ruling.task_id not in decisive:
            return ruling
        task = tasks[ruling.task_id]
        choices = options(session, task, contest.candidates)
        return averaged(ruling, adjudicate(session, task, choices, reverse=True))

    return add_up(session, contest, gather(confirmed, rulings))


def add_up(session: Session, contest: Contest, rulings: list[Ruling]) -> Verdict:
    settings, tally = session.experiment.judge, Tally(rulings)
    failures = [f"task {r.task_id} ({r.failure})" for r in rulings if r.failure]
    if failures:
        winner, leaders = contest.fallback, []
        reason = f"The judge failed on {', '.join(failures)}, so `{winner.name}` stays."
    else:
        winner, leaders = tally.choose(contest, settings.margin), tally.leaders(contest.candidates)
        reason = _reason(contest, tally, winner, len(rulings))
    return Verdict(
        kind=settings.kind,
        winner=winner.name,
        tied=[candidate.name for candidate in leaders] if len(leaders) > 1 else [],
        failed=bool(failures),
        reason=reason,
        standings=contest.standings(None if failures else tally),
        rulings=rulings,
        best=tally.best_answers(contest, winner) if settings.kind != "agentic" else [],
    )


def _reason(contest: Contest, tally: Tally, winner: Candidate, disputes: int) -> str:
    if len(contest.candidates) == 1:
        return f"`{winner.name}` was the only candidate."
    if not disputes:
        return "No task was disputed."
    over = f"over {disputes} disputed task{'s' * (disputes != 1)}"
    incumbent = contest.incumbent
    if incumbent is None or incumbent not in contest.candidates:
        return f"`{winner.name}` scored {tally.score(winner):.2f} {over}."
    if winner is not incumbent:
        return f"`{winner.name}` led the incumbent by {tally.lead(winner, incumbent):.2f} {over}."
    lead = max(
        tally.lead(candidate, winner) for candidate in contest.candidates if candidate is not winner
    )
    return f"No challenger clearly led the incumbent: the best was at {lead:+.2f} {over}."


JUDGES: dict[str, Judge] = {
    "adjudicate": judge_by_rulings,
    "agentic": judge_as_agent,
    "signals": judge_by_signals,
}
