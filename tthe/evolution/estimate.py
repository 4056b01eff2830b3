"""What a run is likely to use, worked out without calling the model."""

from collections.abc import Sequence
from statistics import fmean

from tthe.harness.broker import CHARACTERS_PER_TOKEN
from tthe.runs.session import Session
from tthe.store.tables import Row
from tthe.tasks.types import Task

SAMPLE = 20
# Guesses at what cannot be known beforehand. docs/models.md states them.
REPLY_TOKENS = 200
AGENT_REPLY_TOKENS = 800
AGENT_PROMPT_TOKENS = 2500
SOLVE_CALLS = 2
SOLVE_CALLS_WITH_STATE = 10
PROPOSER_TURNS = 4
RULING_TURNS = 2
NEW_ANSWERS = 0.5
DISPUTED = 0.5


class Need(Row):
    calls: int
    input_tokens: int
    output_tokens: int


def estimate(session: Session, tasks: Sequence[Task]) -> dict[str, Need]:
    """By role, for the whole stream with a cold cache."""
    search, judge, domain = session.experiment.search, session.experiment.judge, session.domain
    sample = tasks[:: max(1, len(tasks) // SAMPLE)]
    prompt = fmean(len(task.prompt) for task in sample) / CHARACTERS_PER_TOKEN
    whole = prompt + fmean(len(domain.background(t)) for t in sample) / CHARACTERS_PER_TOKEN
    batches = -(-len(tasks) // search.batch_size)
    children = search.branches * search.rounds
    rechecked = sum(min(judge.recheck, batch * search.batch_size) for batch in range(batches))
    solves = len(tasks) * (2 + children) + 2 * rechecked
    steps = SOLVE_CALLS_WITH_STATE if domain.stateful else SOLVE_CALLS
    trips = len(tasks) * (1 + children * NEW_ANSWERS) * (domain.describe(tasks[0], "") is not None)
    overview = AGENT_PROMPT_TOKENS + search.batch_size * (prompt + search.branches * REPLY_TOKENS)
    judging = {
        "adjudicate": _talks((len(tasks) + rechecked) * DISPUTED, RULING_TURNS, whole + 1000),
        "agentic": _talks(batches, PROPOSER_TURNS, overview),
        "signals": _talks(0, 0, 0),
    }
    return {
        "solver": _talks(solves, min(steps, session.experiment.limits.model_calls), whole),
        "signal": _talks(2 * trips, 1, (whole + prompt) / 2 + REPLY_TOKENS),
        "proposer": _talks(batches * children, PROPOSER_TURNS, overview, AGENT_REPLY_TOKENS),
        "judge": judging[judge.kind],
    }


def _talks(count: float, turns: int, opening: float, reply: int = REPLY_TOKENS) -> Need:
    """Each turn sends the conversation again, which has grown by a reply and a tool's result."""
    sent = sum(opening + 2 * reply * turn for turn in range(turns))
    return Need(
        calls=round(count * turns),
        input_tokens=round(count * sent),
        output_tokens=round(count * turns * reply),
    )
