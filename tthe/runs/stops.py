"""Why a run stopped before its end, for the report to say."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tthe.errors import BudgetSpent, TtheError
from tthe.runs.history import history
from tthe.store.store import Store
from tthe.store.tables import Revisions, Row


class Stop(Row):
    message: str
    by_budget: bool
    after: int
    """How many batches had a commit. With one more, the run has gone on since."""


def stop_files(store: Store, name: str) -> Revisions:
    return Revisions(store.files, f"experiments/{name}/stops", ".json")


@contextmanager
def noting_stop(store: Store, name: str) -> Iterator[None]:
    """For a registered experiment."""
    try:
        yield
    except TtheError as error:
        # The store itself may be what failed.
        with suppress(TtheError):
            after, by_budget = history(store, name).length, isinstance(error, BudgetSpent)
            stop = Stop(message=str(error), by_budget=by_budget, after=after)
            stop_files(store, name).add(stop.model_dump_json().encode())
        raise


def last_stop(store: Store, name: str, commits: int) -> Stop | None:
    files = stop_files(store, name)
    stop = Stop.model_validate_json(files.get(file)) if (file := files.latest()) else None
    return stop if stop and stop.after == commits else None
