"""What a run is likely to use, worked out without calling the model."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from tthe.evolution.propose.search import LEAST_ALLOWANCE
from tthe.evolution.review.batch import SAMPLE as REVIEWED_SHARE
from tthe.runs.session import Session
from tthe.store.tables import Row
from tthe.tasks.types import Task

SAMPLE = 20
CHARACTERS_PER_TOKEN = 4
# Guesses at what cannot be known beforehand, from the runs in docs/figures.md.
REPLY_TOKENS = 60
JUDGE_PROMPT_TOKENS = 450
PROPOSER_PROMPT_TOKENS = 2800
PROPOSER_REPLY_TOKENS = 700
PROPOSER_TURNS = 2.5
TRIED_SHARE = 0.15
TRYING_TURNS = 4.5
TRYING_REPLY_TOKENS = 1000
SEARCHED_BATCHES = 0.05
SOLVE_CALLS = 1.5
SOLVE_CALLS_WITH_STATE = 10
NEW_ANSWERS = 0.5
DISPUTED = 0.5


class Need(Row):
    calls: int
    input_tokens: int
    output_tokens: int


@dataclass(frozen=True)
class _Counts:
    proposals: float
    solves: float
    rulings: float
    round_trips: float = 0


def estimate(session: Session, tasks: Sequence[Task]) -> dict[str, Need]:
    """By role, for the whole stream with a cold cache."""
    experiment, domain = session.experiment, session.domain
    sample = tasks[:: max(1, len(tasks) // SAMPLE)]
    prompt = fmean(len(task.text) for task in sample) / CHARACTERS_PER_TOKEN
    background = fmean(len(domain.background(task)) for task in sample) / CHARACTERS_PER_TOKEN
    whole, size = prompt + background, min(len(tasks), experiment.search.batch_size)
    opening = PROPOSER_PROMPT_TOKENS + background + size * (prompt + 2 * REPLY_TOKENS)
    turns, reply = PROPOSER_TURNS, PROPOSER_REPLY_TOKENS
    if experiment.reviews:
        turns, reply = TRYING_TURNS, TRYING_REPLY_TOKENS
        proposal = _talks(1, turns, opening, reply)
        counts = _from_cases(session, len(tasks), proposal.input_tokens + proposal.output_tokens)
    else:
        counts = _from_branches(session, tasks)
    # Where there is an environment to look at, solves and rulings take further turns.
    probes = domain.probes(tasks[0], [])
    steps = SOLVE_CALLS_WITH_STATE if domain.stateful else SOLVE_CALLS if probes else 1
    judging = {
        "adjudicate": _talks(counts.rulings, 1.5 if probes else 1, whole + JUDGE_PROMPT_TOKENS),
        "agentic": _talks(len(tasks) / size, PROPOSER_TURNS, opening),
        "signals": _talks(0, 0, 0),
    }
    return {
        "solver": _talks(counts.solves, min(steps, experiment.limits.model_calls), whole),
        "signal": _talks(2 * counts.round_trips, 1, (whole + prompt) / 2 + REPLY_TOKENS),
        "proposer": _talks(counts.proposals, turns, opening, reply),
        "judge": judging[experiment.judge.kind],
    }


def _from_cases(session: Session, tasks: int, proposal_tokens: int) -> _Counts:
    search = session.experiment.search
    if not search.rounds:
        return _Counts(0, tasks, 0)
    batches = -(-tasks // search.batch_size)
    allowed = tasks * (search.allowance or LEAST_ALLOWANCE) / proposal_tokens
    proposals = max(search.branches, min(search.branches + SEARCHED_BATCHES * batches, allowed))
    raced = min(session.experiment.judge.recheck, tasks - min(tasks, search.batch_size)) / 3
    each = TRIED_SHARE * search.tries + min(tasks, search.batch_size) + raced
    solves = 2 * tasks + proposals * each
    reviewed = REVIEWED_SHARE if session.domain.costly_review else 1
    return _Counts(proposals, solves, tasks * reviewed + proposals * search.batch_size / 5)


def _from_branches(session: Session, tasks: Sequence[Task]) -> _Counts:
    search, recheck = session.experiment.search, session.experiment.judge.recheck
    batches, children = -(-len(tasks) // search.batch_size), search.branches * search.rounds
    rechecked = sum(min(recheck, batch * search.batch_size) for batch in range(batches))
    has_trips = session.domain.describe(tasks[0], "") is not None
    return _Counts(
        proposals=batches * children,
        solves=len(tasks) * (2 + children) + 2 * rechecked,
        rulings=(len(tasks) + rechecked) * DISPUTED,
        round_trips=len(tasks) * (1 + children * NEW_ANSWERS) * has_trips,
    )


def _talks(count: float, turns: float, opening: float, reply: int = REPLY_TOKENS) -> Need:
    """Each turn sends the conversation again, which has grown by a reply and a tool's result."""
    sent = turns * (opening + (turns - 1) * reply)
    return Need(
        calls=round(count * turns),
        input_tokens=round(count * sent),
        output_tokens=round(count * turns * reply),
    )
