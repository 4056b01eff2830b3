"""Fixtures that the tests of several packages use."""

from contextlib import ExitStack

import pytest

from tests.support.cases import sql
from tests.support.homes import copy_home
from tests.support.running import write_experiment
from tests.support.safety import KEY, Unbroken, open_trial
from tests.support.scripted.agents import responder
from tests.support.scripted.server import ScriptedServer


@pytest.fixture
def shop(tmp_path):
    """Starts a scripted model with these roles replaced, and writes the SQL case against it."""
    with ExitStack() as servers:

        def start(roles=None, labels="true", **settings):
            server = servers.enter_context(ScriptedServer(responder(sql, **(roles or {}))))
            table = sql.experiment(tmp_path, labels)
            return write_experiment(tmp_path, table, server.url, **settings), server

        yield start


@pytest.fixture(scope="session")
def unbroken(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANTHROPIC_API_KEY", KEY)
        with open_trial(tmp_path_factory.mktemp("unbroken")) as trial:
            return Unbroken(trial, trial.run())


@pytest.fixture
def trial(tmp_path):
    """An experiment that has never run. Its home is the test's own TTHE_HOME."""
    with open_trial(tmp_path) as trial:
        yield trial


@pytest.fixture
def finished(trial, unbroken):
    """A copy of the unbroken run, in another folder and with another server."""
    copy_home(unbroken.trial.home, trial.home)
    return trial
