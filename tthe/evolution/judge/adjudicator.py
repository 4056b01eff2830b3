"""A blind ruling on one task: an agent sees one anonymous answer per outcome, and no more."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from tthe.domains.evidence import FAILED, Option
from tthe.evolution.agents.loop import Brief, run_agent
from tthe.evolution.agents.probes import task_probes
from tthe.evolution.observe import ROUND_TRIP, examine, round_trip
from tthe.models.types import Usage
from tthe.runs.rows import Belief, Ruling
from tthe.runs.session import Session
from tthe.tasks.types import Task
from tthe.util.concurrency import gather
from tthe.util.templates import render
from tthe.util.tools import Tool, ToolError
from tthe.util.values import Json, as_text, digest, head_and_tail, well_formed

Probability = Annotated[float, Field(ge=0, le=1)]
REASON_CHARACTERS = 2000
USUAL_CONFIDENCE = 0.9


def adjudicate(
    session: Session,
    task: Task,
    options: Sequence[Option],
    reverse: bool = False,
    *,
    round_trips: bool = True,
    may_answer: bool = False,
    feedback: str = "",
) -> Ruling:
    seed = session.experiment.seed
    ordered = sorted(options, key=lambda o: digest(seed, task.hash, o.outcome.key), reverse=reverse)
    usage: list[Usage] = []
    if round_trips:
        completed = gather(lambda option: _with_round_trip(session, task, option), ordered)
        ordered = [option for option, _ in completed]
        usage = [each for _, spent in completed for each in spent]
    finish = run_agent(session, _brief(session, task, ordered, may_answer, feedback))
    submitted = finish.submission or {"beliefs": [0.0] * len(ordered)}
    beliefs = [
        Belief(outcome=option.outcome.key, answer=option.answer, belief=belief)
        for option, belief in zip(ordered, submitted["beliefs"], strict=True)
    ]
    return Ruling(
        **{**submitted, "beliefs": beliefs},
        task_id=task.id,
        transcripts=[finish.transcript],
        failure=finish.failure,
        usage=usage + finish.usage,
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


def _submitting(session: Session, task: Task, count: int, may_answer: bool) -> Tool:
    refused: list[str] = []

    def submit_ruling(
        beliefs: list[Probability],
        reason: str,
        answer: Json = None,
        confidence: Probability | None = None,
    ) -> Json:
        """Submit one probability of being right per answer, in the order shown, and finish."""
        if len(beliefs) != count:
            raise ToolError(f"`beliefs` needs {count} numbers, one per answer.")
        said = {"beliefs": beliefs, "reason": head_and_tail(well_formed(reason), REASON_CHARACTERS)}
        if not may_answer or answer in (None, ""):
            return said
        own = well_formed(as_text(answer))
        outcome = examine(session, task, own).outcome
        if outcome.key == FAILED and not refused:
            refused.append(own)
            raise ToolError(f"Your answer fails. Mend it, or leave it out. {outcome.shown}")
        sure = min(USUAL_CONFIDENCE, 1 - max(beliefs)) if confidence is None else confidence
        return {**said, "answer": own, "confidence": sure}

    tool = Tool.of(submit_ruling, beliefs={"minItems": count, "maxItems": count})
    own = {"answer": {"type": "string"}, "confidence": {"type": "number"}}
    properties = {k: v for k, v in tool.schema["properties"].items() if k not in own}
    return replace(
        tool, schema={**tool.schema, "properties": properties | (own if may_answer else {})}
    )


def _brief(
    session: Session, task: Task, options: Sequence[Option], may_answer: bool, feedback: str
) -> Brief:
    domain, settings = session.domain, session.experiment.judge
    shown = [replace(option, answer=domain.present(option.answer)) for option in options]
    signals = settings.evidence != "answers"
    dispute = render(
        "evolution/judge/prompts/dispute.md",
        task=task,
        options=shown,
        signals=signals,
        feedback=feedback,
        difference=domain.difference(task, options) if signals and len(options) > 1 else "",
    )
    answers = [option.answer for option in options]
    probes = task_probes(session, task, answers) if settings.probes else []
    return Brief(
        role="judge",
        system=render(
            "evolution/judge/prompts/adjudicator.md",
            turns=settings.turns,
            may_answer=may_answer,
            probes=probes,
        ),
        opening=[part for part in (domain.background(task), dispute) if part],
        tools=probes,
        submit=_submitting(session, task, len(options), may_answer),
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
