"""Judging the paper's search: a choice on the batch, then a recheck on earlier tasks."""

import random
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from tthe.evolution.candidates import Candidate, by_task, regrouped
from tthe.evolution.judge.contest import Contest, Tally, is_clear
from tthe.evolution.judge.judges import decide, rule_on_disputes
from tthe.evolution.observe import observe_harness
from tthe.evolution.propose.memory import recall
from tthe.runs.registration import stream_of
from tthe.runs.rows import INCUMBENT, CandidateRow, Recheck, Verdict
from tthe.runs.session import Session
from tthe.tasks.types import Task
from tthe.util.concurrency import gather


def judge_branches(
    session: Session,
    batch: int,
    tasks: Sequence[Task],
    rows: Sequence[CandidateRow],
    candidates: Mapping[str, Candidate],
) -> Verdict:
    final = {row.name for row in rows if row.final or session.experiment.judge.pool == "all"}
    pool = [candidate for candidate in candidates.values() if candidate.name in final]
    contest = Contest(tasks, pool, candidates[INCUMBENT], place=f"batch{batch}")
    earlier = [task for past in stream_of(session)[:batch] for task in past]
    unseen = unseen_tasks(session, earlier, tasks, recall(session, batch).task_ids)
    return recheck(session, contest, decide(session, contest), unseen)


def unseen_tasks(
    session: Session, earlier: Sequence[Task], current: Sequence[Task], mentioned: Collection[str]
) -> list[Task]:
    """A seeded sample, without the tasks that proposers saw or paraphrases of those."""
    seen = [*current, *(task for task in earlier if task.id in mentioned)]
    groups = {task.group for task in seen if task.group is not None}
    prompts = {task.prompt for task in seen}
    pool = [task for task in earlier if task.group not in groups and task.prompt not in prompts]
    sampler = random.Random(f"{session.experiment.seed}/{len(earlier)}")
    return sampler.sample(pool, min(len(pool), session.experiment.judge.recheck))


def recheck(session: Session, contest: Contest, verdict: Verdict, tasks: Sequence[Task]) -> Verdict:
    incumbent = contest.incumbent
    if not tasks or incumbent is None or verdict.winner == incumbent.name:
        return verdict
    winner = next(candidate for candidate in contest.candidates if candidate.name == verdict.winner)

    def on_earlier_tasks(candidate: Candidate) -> Candidate:
        attempts = observe_harness(session, candidate.harness, tasks, round_trips=False)
        return Candidate(candidate.name, candidate.harness, by_task(attempts))

    pair = regrouped(session, tasks, gather(on_earlier_tasks, [winner, incumbent]))
    earlier = Contest(tasks, pair, pair[1], contest.place)
    rulings = rule_on_disputes(session, earlier)
    on_batch = verdict.rulings
    if verdict.kind == "agentic" or incumbent not in contest.candidates:
        # That verdict did not weigh the two against each other, so it gives no lead to add to.
        on_batch = rule_on_disputes(session, replace(contest, candidates=[winner, incumbent]))
        rulings = rulings + on_batch
    lead = round(Tally(on_batch).lead(winner, incumbent) + Tally(rulings).lead(*pair), 9)
    failed = any(ruling.failure for ruling in rulings)
    result = Recheck(
        challenger=winner.name,
        task_ids=[task.id for task in tasks],
        lead=lead,
        passed=not failed and is_clear(lead, session.experiment.judge.margin),
        rulings=rulings,
        solves=[attempt.solve for candidate in pair for attempt in candidate.attempts.values()],
    )
    return verdict.model_copy(
        update={
            "winner": winner.name if result.passed else incumbent.name,
            "failed": failed,
            "reason": f"{verdict.reason} {_outcome(result, failed)}",
            "recheck": result,
        }
    )


def _outcome(result: Recheck, failed: bool) -> str:
    if failed:
        return "The judge failed during the recheck, so the incumbent stays."
    account = f"With {len(result.task_ids)} earlier tasks added, its lead was {result.lead:+.2f}"
    return f"{account}." if result.passed else f"{account}, so the incumbent stays."
