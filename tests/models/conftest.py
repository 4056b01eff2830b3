import contextlib

import pytest

from tests.models.support import gateway_for
from tests.support.scripted.server import ScriptedServer


@pytest.fixture(params=["anthropic", "openai"])
def provider(request):
    return request.param


@pytest.fixture
def stack():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(stack):
    return lambda respond: stack.enter_context(ScriptedServer(respond))


@pytest.fixture
def connect(stack, tmp_path):
    def connect(server, home="home", **settings):
        gateway = gateway_for(server.url, tmp_path / home, **settings)
        stack.callback(gateway.close, wait=False)
        return gateway

    return connect


@pytest.fixture(autouse=True)
def short_backoff(monkeypatch):
    monkeypatch.setattr("tthe.models.sender.BACKOFF", lambda state: 0.002)
