"""Getting a home ready for the daemon to watch some of its experiments."""

from collections.abc import Sequence

from tthe.errors import BadInput, Stopped
from tthe.experiment import Experiment
from tthe.home import POSTGRES, REDIS, Home
from tthe.pipelines.pending import check_set_up
from tthe.pipelines.ui import register_partitions
from tthe.runs.session import Notify, open_session
from tthe.serving.stream import make_folders
from tthe.serving.unrecorded import in_service_settings


def prepare_watch(experiments: Sequence[Experiment], home: Home, notify: Notify) -> None:
    if home.cluster:
        raise BadInput(f"Workers have no inbox. Unset ${POSTGRES} and ${REDIS} to watch one.")
    for what in ("name", "inbox"):
        if len({getattr(experiment, what) for experiment in experiments}) < len(experiments):
            raise BadInput(f"Two of these experiments have the same {what}.")
    for experiment in experiments:
        make_folders(experiment)
    register_partitions(experiments, home)
    for experiment in experiments:
        _try_out(experiment, home, notify)


def _try_out(experiment: Experiment, home: Home, notify: Notify) -> None:
    """A wrong key is better told now than in the log of a failed run. An outage may pass."""
    with open_session(in_service_settings(experiment), home, notify) as session:
        try:
            session.model.check()
            check_set_up(session)
        except Stopped as error:
            notify(f"{error} The daemon will keep trying.")
