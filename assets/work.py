"""What the steps of one Dagster run share."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property

import dagster as dg

from tthe.errors import TtheError
from tthe.runs.session import Session

EXIT_CODE = "exit code"


@dataclass
class Work:
    open: Callable[[], Session]
    """Called by the first step, since Dagster buries the error of a resource under its own."""
    on_commit: Callable[[], None] = lambda: None
    aside: Callable[[], AbstractContextManager[None]] = nullcontext
    """Entered while a step does its own work, and so leaves Dagster alone."""
    stop: Exception | None = None
    """What ended the run. Dagster keeps only an error's text."""
    fault: Exception | None = None
    """What failed in reading or scoring labels, which stops nothing else."""
    passed: set[str] = field(default_factory=set)
    """The assets whose checks have passed in this run."""
    warned: set[str] = field(default_factory=set)
    """Runs may share it, since some checks find the same in every batch."""

    @cached_property
    def session(self) -> Session:
        return self.open()

    def fail(self, error: Exception, in_gold: bool) -> None:
        if in_gold:
            self.fault = self.fault or error
        else:
            self.stop = error

    def warn(self, message: str) -> None:
        if message not in self.warned:
            self.warned.add(message)
            self.session.notify(message)


@contextmanager
def cause_first() -> Iterator[None]:
    """Dagster shows a `Failure` by its own words, and anything else below a stack of its own."""
    try:
        yield
    except TtheError as error:
        metadata = {EXIT_CODE: error.exit_code}
        raise dg.Failure(str(error), metadata, allow_retries=False) from None
