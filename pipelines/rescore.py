"""Scoring an experiment's committed batches against today's labels, and nothing else."""

from tthe.expectations.engine import ENGINE
from tthe.experiment import Experiment
from tthe.pipelines.pending import pending
from tthe.runs.registration import read_registration, refuse_changed_settings, stream_of
from tthe.runs.session import Notify, exclusive, open_session
from tthe.scoring.labels import read_labels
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
        to_do = [item for item in pending(session) if not item.evolves]
        unscored = [item for item in to_do if item.job == "score"]
        if len(unscored) < len(to_do):
            notify("The seed harness has yet to answer some batches. `tthe run` scores those.")
        if unscored:
            ENGINE.start()
            from tthe.pipelines.materialize import materialize

            for fault in materialize(session, unscored):
                raise fault
        return [item.batch for item in unscored], summarize(session.store, name)
