"""The parts of `tthe run` that need no Dagster."""

from collections.abc import Iterable
from contextlib import suppress

from tthe.errors import TtheError
from tthe.evolution.steps import EVOLUTION, Step, observe
from tthe.runs.history import current_links
from tthe.runs.registration import stream_of
from tthe.runs.session import Session
from tthe.util.concurrency import spawn


def get_ahead(session: Session) -> int:
    """Start each step as soon as the one before ends, and return how many batches are committed.

    The assets then join these very steps, so neither Dagster's start nor its bookkeeping, nor
    checks or scoring, make the model wait. Each step refuses to run on inputs that a blocking
    check would fail.
    """
    committed = len(current_links(session.store, session.experiment.name))
    for batch in range(committed):
        skip(session, EVOLUTION, batch)

    start_evolving(session, range(committed, len(stream_of(session))))
    return committed


def start_evolving(session: Session, batches: Iterable[int]) -> None:
    def evolve() -> None:
        for batch in batches:
            for step in EVOLUTION:
                run_once(session, step, batch)

    spawn(evolve)


def await_first_traces(session: Session, batch: int) -> None:
    """Until then the processor is what a run waits for. Afterwards it is the model."""
    if batch < len(stream_of(session)):
        # The assets meet the same failure, and record it.
        with suppress(TtheError):
            for step in EVOLUTION[: EVOLUTION.index(observe) + 1]:
                run_once(session, step, batch)


def run_once(session: Session, step: Step, batch: int) -> None:
    """Whoever comes second waits for the first, and gets the same ending."""
    session.once((step, batch), lambda: step(session, batch))


def skip(session: Session, steps: Iterable[Step], batch: int) -> None:
    """For steps whose tables an earlier run wrote."""
    for step in steps:
        session.once((step, batch), lambda: None)
