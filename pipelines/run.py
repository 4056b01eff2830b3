"""Running or resuming an experiment's whole stream."""

from tthe.domains.loading import describe_columns, load_tasks
from tthe.evolution.ahead import await_first_traces, get_ahead
from tthe.expectations.validator import VALIDATOR
from tthe.experiment import Experiment
from tthe.home import Home
from tthe.runs.arrivals import read_arrivals
from tthe.runs.folders import has_task_rows
from tthe.runs.registration import register
from tthe.runs.session import Notify, exclusive, open_session, silent
from tthe.scoring.summary import Summary, summarize


def run(experiment: Experiment, home: Home | None = None, notify: Notify = silent) -> Summary:
    name = experiment.name
    with open_session(experiment, home, notify) as session, exclusive(session.home, name):
        inbox_only = read_arrivals(session.store, name) and not has_task_rows(session.domain)
        tasks = [] if inbox_only else load_tasks(session.domain)
        if tasks:
            session.prepare(tasks)
        stream = register(session, tasks)
        columns = "" if inbox_only else describe_columns(session.domain)
        notify(f"{name}: {sum(map(len, stream))} tasks in {len(stream)} batches. {columns}")
        committed = get_ahead(session)
        await_first_traces(session, committed)
        if committed < len(stream):
            VALIDATOR.start()
        # Imported late, while the first proposers are awaited.
        from tthe.pipelines.materialize import materialize

        materialize(session, committed)
        return summarize(session.store, name)
