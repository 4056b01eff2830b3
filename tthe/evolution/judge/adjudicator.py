"""A blind ruling on one task: an agent sees one anonymous answer per outcome, and no more."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from tthe.domains.evidence import FAILED, Option
from tthe.evolution.agents.loop import AgentTool, Brief, run_agent
from tthe.evolution.agents.probes import task_probes
from tthe.evolution.observe import ROUND_TRIP, round_trip
from tthe.models.types import Usage
from tthe.runs.rows import Belief, Ruling
from tthe.runs.session import Session
from tthe.tasks.types import Task
from tthe.util.concurrency import gather
from tthe.util.templates import render
from tthe.util.tools import ToolError
from tthe.util.values import Json, digest, head_and_tail, well_formed

Probability = Annotated[float, Field(ge=0, le=1)]
REASON_CHARACTERS = 2000


def adjudicate(
    session: Session, task: Task, options: Sequence[Option], reverse: bool = False
) -> Ruling:
    seed = session.experiment.seed
    ordered = sorted(options, key=lambda o: digest(seed, task.hash, o.outcome.key), reverse=reverse)
    completed = gather(lambda option: _with_round_trip(session, task, option), ordered)
    finish = run_agent(session, _brief(session, task, [option for option, _ in completed]))
    submitted = finish.submission or {"beliefs": [0.0] * len(ordered), "reason": ""}
    return Ruling(
        task_id=task.id,
        beliefs=[
            Belief(outcome=option.outcome.key, answer=option.answer, belief=belief)
            for option, belief in zip(ordered, submitted["beliefs"], strict=True)
        ],
        reason=submitted["reason"],
        transcripts=[finish.transcript],
        failure=finish.failure,
        usage=[usage for _, spent in completed for usage in spent] + finish.usage,
    )


def _with_round_trip(session: Session, task: Task, option: Option) -> tuple[Option, list[Usage]]:
    known = any(signal.name == ROUND_TRIP for signal in option.signals)
    unread = session.experiment.judge.evidence == "answers"
    if known or unread or option.outcome.key == FAILED:
        return option, []
    trip = round_trip(session, task, option.answer)
    if trip is None:
        return option, []
    return replace(option, signals=[*option.signals, trip.signal]), trip.usage


def _brief(session: Session, task: Task, options: Sequence[Option]) -> Brief:
    domain, settings = session.domain, session.experiment.judge
    count = len(options)

    def submit_ruling(beliefs: list[Probability], reason: str) -> Json:
        """Submit one probability of being right per answer, in the order shown, and finish."""
        if len(beliefs) != count:
            raise ToolError(f"`beliefs` needs {count} numbers, one per answer.")
        return {"beliefs": beliefs, "reason": head_and_tail(well_formed(reason), REASON_CHARACTERS)}

    shown = [replace(option, answer=domain.present(option.answer)) for option in options]
    signals = settings.evidence != "answers"
    dispute = render(
        "evolution/judge/prompts/dispute.md",
        task=task,
        options=shown,
        signals=signals,
        difference=domain.difference(task, options) if signals else "",
    )
    answers = [option.answer for option in options]
    return Brief(
        role="judge",
        system=render("evolution/judge/prompts/adjudicator.md", turns=settings.turns),
        opening=[part for part in (domain.background(task), dispute) if part],
        tools=task_probes(session, task, answers) if settings.probes else [],
        submit=AgentTool.of(submit_ruling, beliefs={"minItems": count, "maxItems": count}),
        turns=settings.turns,
        place=f"rule/{task.id}/{digest([option.answer for option in shown])[:16]}",
    )


def averaged(first: Ruling, second: Ruling) -> Ruling:
    """Two rulings on one dispute as one. If the second failed, the first stands."""
    other = {item.outcome: item.belief for item in (first if second.failure else second).beliefs}
    beliefs = [
        item.model_copy(update={"belief": (item.belief + other[item.outcome]) / 2})
        for item in first.beliefs
    ]
    kept = {"transcripts": first.transcripts + second.transcripts}
    return first.model_copy(
        update={**kept, "beliefs": beliefs, "usage": first.usage + second.usage}
    )
