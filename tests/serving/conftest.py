import pytest

from tests.support.cases import sql
from tests.support.running import write_experiment
from tests.support.scripted.agents import responder
from tests.support.scripted.server import ScriptedServer


@pytest.fixture
def server():
    with ScriptedServer(responder(sql)) as scripted:
        yield scripted


@pytest.fixture
def shop(tmp_path, server):
    """Writes the SQL case's experiment: four tasks in two batches, the first of which improves."""

    def write(labelled="absent", **settings):
        return write_experiment(
            tmp_path, sql.experiment(tmp_path, labelled), server.url, **settings
        )

    return write
