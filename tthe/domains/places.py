"""The files around an experiment that no harness may see."""

from pathlib import Path

from tthe.experiment import Experiment
from tthe.home import Home


def withheld(experiment: Experiment) -> list[Path]:
    """These hold gold or results, and may well lie among the files that the tasks are about."""
    tasks, live = experiment.tasks, [experiment.inbox, experiment.outbox]
    files = dict.fromkeys([tasks.path, tasks.original.path, tasks.labels, tasks.feedback])
    return [*filter(None, files), *live, Home.of(experiment).root]
