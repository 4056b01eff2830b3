"""Running or resuming an experiment's whole stream."""

from tthe.experiment import Experiment
from tthe.home import Home
from tthe.registry import register
from tthe.running import get_ahead
from tthe.scoring.summary import Summary, summarize
from tthe.session import Notify, exclusive, open_session, silent
from tthe.tasks.load import describe_columns, load_tasks


def run(experiment: Experiment, home: Home | None = None, notify: Notify = silent) -> Summary:
    with (
        open_session(experiment, home, notify) as session,
        exclusive(session.home, experiment.name),
    ):
        tasks = load_tasks(session.domain)
        session.prepare(tasks)
        stream = register(session, tasks)
        columns = describe_columns(session.domain)
        notify(f"{experiment.name}: {len(tasks)} tasks in {len(stream)} batches. {columns}")
        committed = get_ahead(session)
        # Imported late, so that the first batch's calls are on their way meanwhile.
        from tthe.pipelines.materialize import materialize

        materialize(session, committed)
        return summarize(session.store, experiment.name)
