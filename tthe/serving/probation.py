"""Rolling back a winner that the judge finds worse in service than the harness before it."""

from collections.abc import Iterator, Sequence
from itertools import islice

from tthe.comparison.advice import assess
from tthe.comparison.pairs import Comparison
from tthe.comparison.running import run_pair
from tthe.harness.stored import cached_harness
from tthe.runs.arrivals import SERVED
from tthe.runs.history import History, Version, history
from tthe.runs.registration import Stream, prepare_stream
from tthe.runs.session import Session
from tthe.serving.decisions import withdraw
from tthe.store.store import Store
from tthe.tasks.types import Task
from tthe.util.concurrency import gather

PROBATION_TASKS = 100
"""After so many a winner stays, which bounds the cost and the chances of a false alarm."""


def roll_back_if_worse(session: Session, stream: Stream, first_new: int) -> None:
    """`first_new` is the first batch that was answered since the last look."""
    experiment = session.experiment
    past = history(session.store, experiment.name)
    before, trial = _on_probation(session.store, past)
    fresh = list(islice(_served_by(session, stream, trial), PROBATION_TASKS))
    if experiment.commit != "auto" or not fresh or fresh[-1][0] < first_new:
        return
    prepare_stream(session)
    pairs = gather(lambda served: run_pair(session, before.harness, *served[1:]), fresh)
    live = past.in_service.harness
    comparison = Comparison(before=before.harness, after=live, basis="unseen", pairs=pairs)
    if (found := assess(comparison, experiment)).is_worse:
        why = f"The judge found it worse on {len(fresh)} fresh tasks. {found.reason}"
        if withdraw(session.home, experiment.name, live, before, why):
            session.notify(f"Rolled {live[:12]} back to {before.harness[:12]}. {why}")


def _on_probation(store: Store, past: History) -> tuple[Version, list[Version]]:
    """The last release with other code, and the winners since, which differ only in examples.

    What a person put into service is not overruled.
    """
    code = cached_harness(store, past.in_service.harness).code
    earlier, trial = list(past.releases), list[Version]()
    while earlier[-1].event == "commit" and cached_harness(store, earlier[-1].harness).code == code:
        trial.insert(0, earlier.pop())
    is_change = cached_harness(store, earlier[-1].harness).code != code
    return earlier[-1], trial if is_change else []


def _served_by(
    session: Session, stream: Stream, trial: Sequence[Version]
) -> Iterator[tuple[int, str, Task]]:
    """A batch is answered before it evolves, so none of these shaped the harness that answered."""
    harnesses = {version.harness for version in trial}
    for batch in range((trial[0].batch or 0) + 1, len(stream)) if trial else ():
        served = session.partition(batch).find(SERVED) or ()
        for solve, task in zip(served, stream[batch], strict=False):
            if solve.harness in harnesses:
                yield batch, solve.harness, task
