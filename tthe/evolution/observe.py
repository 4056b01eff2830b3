"""Observation: run a harness, carry out its answers, and gather the proxy signals.

Each step is recorded under all that it depends on, so none is ever done twice.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from tthe.domains.evidence import FAILED, Outcome, Signal
from tthe.harness.solve import solve
from tthe.harness.stored import cached_harness
from tthe.harness.trace import OK, Trace
from tthe.models.types import Call, Reply, Request, Usage
from tthe.runs.rows import Evidence, Solve
from tthe.runs.session import Session
from tthe.store.store import Store
from tthe.store.tables import Row
from tthe.tasks.types import Task
from tthe.util.concurrency import gather
from tthe.util.templates import render
from tthe.util.values import Json, digest, head_and_tail, well_formed

ROUND_TRIP = "round_trip"
DETAIL_CHARACTERS = 600
AGREEMENT = re.compile(r"\b(MISMATCH|MATCH)\b")


@dataclass(frozen=True)
class Attempt:
    """One harness on one task, with the evidence on its answer."""

    solve: Solve
    evidence: Evidence


class Examination(Row):
    outcome: Outcome
    signals: list[Signal]


class RoundTrip(Row):
    signal: Signal
    usage: list[Usage]


def observe_harness(
    session: Session, harness: str, tasks: Sequence[Task], draw: int = 0, round_trips: bool = True
) -> list[Attempt]:
    """Each task goes on to its signals as soon as it is solved."""

    def attempt(task: Task) -> Attempt:
        solved = run_harness(session, harness, task, draw)
        return Attempt(solved, gather_evidence(session, task, solved, round_trips))

    return gather(attempt, tasks)


def run_harness(session: Session, harness: str, task: Task, draw: int = 0) -> Solve:
    experiment, domain, store = session.experiment, session.domain, session.store

    def run() -> Json:
        recorded = None if domain.stateful else partial(session.recorded_call, task)
        trace = solve(
            domain,
            session.model,
            cached_harness(store, harness),
            task,
            draw,
            recorded,
            session.host,
        )
        kept = trace.model_dump(include={"harness", "task_id", "status", "answer", "usage"})
        kept["detail"] = head_and_tail(trace.detail, DETAIL_CHARACTERS)
        return {**kept, "trace": store.traces.put(trace.model_dump_json())}

    def lasts(row: Json) -> bool:
        return session.model.stored(Solve.model_validate(row).usage)

    settings = session.model.solver_settings(), experiment.limits.model_dump()
    shaped_by = [harness, session.world(task), experiment.seed, draw, settings]
    extras = [experiment.rules_text, session.host.identity]
    key = digest(*shaped_by, session.model.recording, *filter(None, extras))
    return Solve.model_validate(store.files.recall("solves", key, run, lasts))


def read_trace(store: Store, key: str) -> Trace:
    return Trace.model_validate_json(store.traces.get(key))


def examine(session: Session, task: Task, answer: str) -> Examination:
    if not answer.strip():
        return Examination(outcome=Outcome(key=FAILED, shown="No answer."), signals=[])

    def run() -> Json:
        outcome = session.domain.outcome(task, answer)
        signals = list(session.domain.signals(task, answer, outcome))
        return Examination(outcome=outcome, signals=signals).model_dump()

    key = digest(session.world(task), answer)
    return Examination.model_validate(session.store.files.recall("outcomes", key, run))


def gather_evidence(session: Session, task: Task, solved: Solve, round_trips: bool) -> Evidence:
    found = examine(session, task, solved.answer)
    signals = list(found.signals)
    if solved.status == OK and solved.trace:
        events = read_trace(session.store, solved.trace).events
        signals += session.domain.trace_signals(task, solved.answer, events)
    trip = None
    if round_trips and found.outcome.key != FAILED:
        trip = round_trip(session, task, solved.answer)
    return Evidence(
        harness=solved.harness,
        task_id=task.id,
        outcome=found.outcome.key,
        shown=well_formed(found.outcome.shown),
        signals=signals + ([trip.signal] if trip else []),
        usage=trip.usage if trip else [],
    )


def with_rules(session: Session, system: str) -> str:
    rules = session.experiment.rules_text
    return f"{system}\n\n# The owner's rules\n\n{rules}".strip() if rules else system


def ask_teacher(session: Session, prompt: str, place: str) -> Reply:
    request = Request.of(prompt, with_rules(session, ""))
    return session.model.ask(Call("signal", request, place=place))


def round_trip(session: Session, task: Task, answer: str) -> RoundTrip | None:
    """Describe the answer without seeing the task, then compare the description with the task."""
    presented = session.domain.present(answer)
    prompt = session.domain.describe(task, presented)
    if prompt is None:
        return None

    def ask(text: str, step: str) -> Reply:
        place = f"round_trip/{task.id}/{digest(answer)[:16]}/{step}"
        return ask_teacher(session, text, place)

    described = ask(prompt, "describe")
    comparison = render("evolution/prompts/round_trip.md", task=task, description=described.text)
    compared = ask(comparison, "compare")
    words = AGREEMENT.findall(compared.text) if described.stop == compared.stop == "end" else []
    signal = Signal(
        name=ROUND_TRIP,
        passed=words[-1] == "MATCH" if words else None,
        detail=head_and_tail(" ".join(AGREEMENT.sub("", compared.text).split()), 400),
    )
    return RoundTrip(signal=signal, usage=[described.usage, compared.usage])
