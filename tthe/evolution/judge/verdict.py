"""From a race to a verdict, and to what the next batch must know of this one."""

from collections.abc import Mapping, Sequence

from tthe.evolution.candidates import Candidate, is_disputed
from tthe.evolution.casebook import Casebook, earlier_ledger
from tthe.evolution.judge.acceptance import is_idle
from tthe.evolution.judge.contest import Contest, Tally
from tthe.evolution.judge.race import Race, race, unseen_tasks
from tthe.runs.rows import (
    CARRIED,
    INCUMBENT,
    REFRESHED,
    SHORTEN,
    CandidateRow,
    Challenge,
    Ledger,
    Recheck,
    Ruling,
    Verdict,
)
from tthe.runs.session import Session
from tthe.tasks.types import Task


def judge_by_cases(
    session: Session,
    batch: int,
    tasks: Sequence[Task],
    rows: Sequence[CandidateRow],
    candidates: Mapping[str, Candidate],
    book: Casebook,
) -> tuple[Verdict, Casebook]:
    ledger = earlier_ledger(session, batch)
    base = candidates.get(REFRESHED) or candidates[INCUMBENT]
    final = {row.name for row in rows if row.final or session.experiment.judge.pool == "all"}
    challengers = [e for name, e in candidates.items() if name in final - {INCUMBENT, REFRESHED}]
    since = ledger.contender_batch if CARRIED in candidates else batch
    ran = race(session, book, base, challengers, unseen_tasks(session, book, batch, since))
    comparisons = [_with_earlier_lead(result, ledger) for result in ran.comparisons]
    harmless = [result for result in comparisons if is_idle(result)]
    won = next((result for result in (*ran.finalists, *harmless) if result.accepted), None)
    leader = won or next(iter(ran.finalists), None)
    winner = candidates[won.name] if won else base
    contest = Contest(tasks, list(candidates.values()), candidates[INCUMBENT], f"batch{batch}")
    rulings = [_summary(book[task.id]) for task in tasks if is_disputed(task, candidates.values())]
    tally = Tally(rulings)
    verdict = Verdict(
        kind="adjudicate",
        winner=winner.name,
        failed=any(case.failure for case in ran.book.values()),
        reason=_reason(leader, comparisons, base),
        standings=contest.standings(tally),
        rulings=rulings,
        best=tally.best_answers(contest, winner),
        recheck=_recheck(ran, book, tasks, leader),
        comparisons=comparisons,
        ledger=_after(ledger, batch, rows, leader, winner, since),
    )
    return verdict, ran.book


def _with_earlier_lead(result: Challenge, ledger: Ledger) -> Challenge:
    """A fix for rare tasks can never prove its lead. It is enough that it then harms no others."""
    if result.name == CARRIED and is_idle(result) and ledger.contender_lead > result.price:
        return result.model_copy(update={"accepted": True})
    return result


def _summary(ruling: Ruling) -> Ruling:
    """One answer an outcome. Its cost is in the table of its case."""
    beliefs = list({belief.outcome: belief for belief in ruling.beliefs[::-1]}.values())[::-1]
    kept = ruling.model_dump(include={"task_id", "reason", "transcripts", "failure"})
    return Ruling(**kept, beliefs=beliefs)


def _recheck(
    ran: Race, before: Casebook, batch: Sequence[Task], leader: Challenge | None
) -> Recheck | None:
    own = {task.id for task in batch}
    solves = [a.solve for e in ran.candidates for key, a in e.attempts.items() if key not in own]
    if not solves:
        return None
    result = leader or max(ran.comparisons, key=lambda result: (result.tasks, result.worth))
    return Recheck(
        challenger=result.name,
        task_ids=list(dict.fromkeys(solve.task_id for solve in solves)),
        lead=result.lead,
        passed=result.accepted,
        rulings=[case for key, case in ran.book.items() if case != before[key]],
        solves=solves,
    )


def _reason(leader: Challenge | None, results: Sequence[Challenge], base: Candidate) -> str:
    stays = "The code stays" + ", with this batch's examples added" * (base.name == REFRESHED)
    if not results:
        return f"{stays}: there was no challenger."
    best = leader or max(results, key=lambda result: result.worth)
    if best.accepted and is_idle(best):
        return (
            f"`{best.name}` led earlier, and changed none of {best.tasks} other tasks, so it wins."
        )
    account = (
        f"`{best.name}` was at {best.lead:+.1f} over {best.tasks} tasks (noise {best.noise:.1f}), "
        f"against a price of {round(best.price, 1) + 0.0:+.1f} for its tokens and lines"
    )
    return f"{account}, so it wins." if leader and leader.accepted else f"{stays}: {account}."


def _after(
    ledger: Ledger,
    batch: int,
    rows: Sequence[CandidateRow],
    leader: Challenge | None,
    winner: Candidate,
    since: int,
) -> Ledger:
    """A leader that is not proven yet runs again on the next batch, which costs no proposer."""
    stances = {row.stance for row in rows if row.round}
    won, waits = bool(leader and leader.accepted), None
    if leader and not won and leader.lead > max(0, leader.price):
        waits = next(row for row in rows if row.name == leader.name)
    return ledger.charged(len(winner.attempts), rows).model_copy(
        update={
            "misses": 0 if won else ledger.misses + bool(stances - {SHORTEN}),
            "shortened": batch if SHORTEN in stances else ledger.shortened,
            "changed": batch if won else ledger.changed,
            "contender": waits.harness if waits else None,
            "contender_card": waits.card if waits else "",
            "contender_lead": leader.worth if leader else 0,
            "contender_batch": since,
            "rival": winner.harness,
        }
    )
