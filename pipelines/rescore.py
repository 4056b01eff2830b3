"""Scoring an experiment's committed batches against today's labels, and nothing else."""

from tthe.experiment import Experiment
from tthe.runs.history import current_links
from tthe.runs.registration import read_registration, refuse_changed_settings, stream_of
from tthe.runs.session import Notify, Session, exclusive, open_session
from tthe.runs.tables import SEED_TRACES
from tthe.scoring.labels import read_labels
from tthe.scoring.score import is_scored
from tthe.scoring.summary import Summary, summarize


def rescore(experiment: Experiment, notify: Notify) -> tuple[list[int], Summary]:
    """The batches whose scores were out of date, and the run as it now stands."""
    name = experiment.name
    with open_session(experiment, notify=notify) as session, exclusive(session.home, name):
        refuse_changed_settings(session, read_registration(session.store, name).seed_harness)
        known = {task.id: task.hash for batch in stream_of(session) for task in batch}
        strays = [key for key, it in read_labels(session).items() if known.get(key) != it.task.hash]
        if strays:
            notify(f"{len(strays)} labels match no task that was run: {', '.join(strays[:5])}.")
        committed = range(len(current_links(session.store, name)))
        whole = [batch for batch in committed if session.partition(batch).file(SEED_TRACES)]
        if len(whole) < len(committed):
            notify("The seed harness has yet to answer some batches. `tthe run` scores those.")
        batches = [batch for batch in whole if not is_scored(session, batch)]
        if batches:
            _materialize(session, batches)
        return batches, summarize(session.store, name)


def _materialize(session: Session, batches: list[int]) -> None:
    from tthe.pipelines.definitions import SCORE
    from tthe.pipelines.instance import open_instance
    from tthe.pipelines.materialize import open_partitions, run_job

    with open_instance(session.home) as instance:
        open_partitions(instance, session)
        for batch in batches:
            for error in run_job(instance, session, SCORE.name, batch):
                raise error
