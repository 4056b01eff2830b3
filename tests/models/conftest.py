import contextlib

import pytest

from tests.models.support import gateway_for
from tests.support.scripted.server import ScriptedServer


@pytest.fixture(params=["anthropic", "openai", "azure"])
def provider(request):
    """One for each protocol: Messages, Chat Completions and Responses."""
    return request.param


@pytest.fixture
def stack():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(stack):
    return lambda respond, dialect=None: stack.enter_context(ScriptedServer(respond, 0, dialect))


@pytest.fixture
def connect(stack, tmp_path):
    def connect(server, home="home", **settings):
        gateway = gateway_for(server.url, tmp_path / home, **settings)
        stack.callback(gateway.close, wait=False)
        return gateway

    return connect


@pytest.fixture(autouse=True)
def surroundings(monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "dummy-key-for-tests")
    monkeypatch.setattr("tthe.models.sender.BACKOFF", lambda state: 0.002)
