from contextlib import ExitStack

import pytest

from tests.cases import sql
from tests.running import write_experiment
from tests.scripted.agents import responder
from tests.scripted.server import ScriptedServer


@pytest.fixture
def shop(tmp_path):
    """Starts a scripted model with these roles replaced, and writes the SQL case against it."""
    with ExitStack() as servers:

        def start(roles=None, labels="true", **settings):
            server = servers.enter_context(ScriptedServer(responder(sql, **(roles or {}))))
            table = sql.experiment(tmp_path, labels)
            return write_experiment(tmp_path, table, server.url, **settings), server

        yield start
