"""Running or resuming an experiment's whole stream."""

from collections.abc import Callable

from tthe.domains.loading import describe_columns, load_tasks
from tthe.expectations.engine import ENGINE
from tthe.experiment import Experiment
from tthe.home import Home
from tthe.pipelines.pending import check_set_up, enter, pending, warm
from tthe.runs.arrivals import read_arrivals
from tthe.runs.folders import has_task_rows
from tthe.runs.registration import stream_of
from tthe.runs.session import Notify, Session, exclusive, open_session, silent
from tthe.runs.stops import noting_stop
from tthe.scoring.summary import Summary, summarize
from tthe.tasks.types import Task
from tthe.util.formatting import counted

BeforeSpending = Callable[[Session, list[Task]], None]
"""Gets the tasks of the batches that have yet to evolve."""
OnBatch = Callable[[int, int], None]
"""Gets how many batches are done, and how many there are."""


def run(
    experiment: Experiment,
    home: Home | None = None,
    notify: Notify = silent,
    before_spending: BeforeSpending | None = None,
    on_batch: OnBatch | None = None,
) -> Summary:
    name = experiment.name
    with open_session(experiment, home, notify) as session, exclusive(session.home, name):
        inbox_only = read_arrivals(session.store, name) and not has_task_rows(session.domain)
        tasks = [] if inbox_only else load_tasks(session.domain)
        if tasks:
            session.prepare(tasks)
        stream = enter(session, tasks)
        columns = "" if inbox_only else describe_columns(session.domain)
        size = f"{counted(sum(map(len, stream)), 'task')} in {counted(len(stream), 'batch')}"
        notify(f"{name}: {size}. {columns}")
        for fault in run_pending(session, before_spending, on_batch):
            raise fault
        return summarize(session.store, name)


def run_pending(
    session: Session, before_spending: BeforeSpending | None = None, on_batch: OnBatch | None = None
) -> list[Exception]:
    """Returns the faults in scoring. The caller holds the experiment's lock."""
    to_do, stream = list(pending(session, after_edits=True)), stream_of(session)

    def report(done: int) -> None:
        if on_batch:
            on_batch(len(stream) - len(to_do) + done, len(stream))

    report(0)
    if not to_do:
        return []
    ENGINE.start()
    with noting_stop(session.store, session.experiment.name):
        if evolving := [item.batch for item in to_do if item.evolves]:
            if before_spending:
                before_spending(session, [task for batch in evolving for task in stream[batch]])
            check_set_up(session)
            warm(session, evolving[0])
        # Imported late, while the first replies are awaited.
        from tthe.pipelines.materialize import materialize

        return materialize(session, to_do, report)
