"""Running a study's steps ahead of the assets, as `tthe.evolution.ahead` does for evolution."""

from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial

from tthe.errors import TtheError
from tthe.evolution.ahead import run_once, skip
from tthe.evolution.steps import EVOLUTION, solve_with_seed
from tthe.runs.registration import stream_of
from tthe.runs.session import Session
from tthe.scoring.score import is_scored, score, take_labels
from tthe.study.scores import is_compared, score_arms
from tthe.study.steps import run_controls, run_frozen
from tthe.util.concurrency import settle, spawn

ANSWERING = (*EVOLUTION, solve_with_seed, run_controls, run_frozen)
SCORING = (take_labels, score, score_arms)


def follow_evolution(session: Session, committed: int) -> Sequence[Future[bool]]:
    """For each batch, once its steps have ended: whether any of them had something to do.

    They trail evolution in a thread of their own, so the next batch waits for no control.
    """
    ends: list[Future[bool]] = [Future() for _ in stream_of(session)]

    def advance(batch: int) -> bool:
        if batch < committed and is_scored(session, batch) and is_compared(session, batch):
            skip(session, (*ANSWERING, *SCORING), batch)
            return False
        for step in ANSWERING:
            run_once(session, step, batch)
        # A fault in the labels stops nothing. The asset that joins the step reports it.
        with suppress(TtheError):
            for step in SCORING:
                run_once(session, step, batch)
        return True

    def follow() -> None:
        for batch, end in enumerate(ends):
            settle(end, partial(advance, batch))
            if end.exception():
                return

    spawn(follow)
    return ends
