"""Where each provider's requests go, and with which credentials. Every key is a fixed dummy."""

import pytest

from tests.models.support import call, converse, gateway_for, in_turn
from tests.support.scripted.dialects import Dialect
from tests.support.scripted.server import Status, tool_call
from tthe.errors import BadInput
from tthe.experiment.models import ModelSettings
from tthe.models.providers.live import protocol_of
from tthe.models.roles import endpoint_of

KEY = "a-dummy-cloud-token"
CLAUDE = "claude-haiku-5-5"
VERSION = "?api-version=2025-04-01-preview"


@pytest.fixture
def server(serve, monkeypatch):
    monkeypatch.setenv("CLOUD_KEY", KEY)
    return serve(in_turn([tool_call("probe", n=1)]), Dialect())


@pytest.mark.parametrize(
    ("settings", "given", "path"),
    [
        ({"provider": "azure"}, "", "/openai/v1/responses"),
        ({"provider": "azure", "api": "chat"}, "/openai/v1/", "/openai/v1/chat/completions"),
        ({"provider": "azure"}, f"/{VERSION}", f"/openai/responses{VERSION}"),
        (
            {"provider": "azure"},
            f"/openai/deployments/mine{VERSION}",
            f"/openai/deployments/mine/chat/completions{VERSION}",
        ),
        ({"provider": "openai"}, f"/models{VERSION}", f"/models/chat/completions{VERSION}"),
        (
            {"provider": "bedrock", "region": "us-east-1", "name": f"anthropic.{CLAUDE}"},
            "/anthropic",
            "/anthropic/v1/messages",
        ),
        (
            {"provider": "bedrock", "region": "us-east-1", "name": f"global.anthropic.{CLAUDE}"},
            "",
            f"/model/global.anthropic.{CLAUDE}/invoke-with-response-stream",
        ),
        (
            {"provider": "vertex", "region": "global", "project": "mine", "name": CLAUDE},
            "/v1",
            f"/v1/projects/mine/locations/global/publishers/anthropic/models/{CLAUDE}"
            ":streamRawPredict",
        ),
    ],
)
def test_each_cloud_holds_a_tool_conversation(server, tmp_path, settings, given, path):
    with gateway_for(server.url + given, tmp_path, api_key_env="CLOUD_KEY", **settings) as gateway:
        assert converse(gateway, turns=2)[3]["content"][0]["input"] == {"n": 1}
    assert [seen[0] for seen in server.dialect.seen] == [path] * 2
    headers = server.dialect.seen[0][1]
    assert headers["Authorization"] == f"Bearer {KEY}"
    assert headers["api-key"] == (KEY if settings["provider"] in ("azure", "openai") else None)


@pytest.mark.parametrize(
    ("base_url", "path"),
    [
        (None, "/responses"),
        ("https://eu.api.openai.com/v1", "/responses"),
        ("https://models.example/v1", "/chat/completions"),
    ],
)
def test_only_openai_itself_defaults_to_the_responses_api(base_url, path):
    settings = ModelSettings(provider="openai", name="any", base_url=base_url)
    assert path == protocol_of(endpoint_of(settings, "solver")).PATH


def test_a_cloud_without_its_place_says_what_it_needs(server, connect, monkeypatch):
    for name in ("CLOUD_ML_REGION", "ANTHROPIC_VERTEX_PROJECT_ID"):
        monkeypatch.delenv(name, raising=False)
    for place in ({}, {"region": "global"}):
        with pytest.raises(BadInput, match=r"Cannot use vertex.*model\.project"):
            connect(server, provider="vertex", api_key_env="CLOUD_KEY", **place).ask(call())


def test_headers_are_sent_to_their_own_address_and_never_quoted(
    server, serve, connect, provider, monkeypatch
):
    for sdk in ("ANTHROPIC", "OPENAI"):
        monkeypatch.setenv(f"{sdk}_CUSTOM_HEADERS", "X-Gate: from-the-environment")
    other = serve(in_turn("ok"), Dialect())
    headers = {"X-Team": "data", "X-Proxy-Key": "Bearer $CLOUD_KEY"}
    gateway = connect(server, provider=provider, headers=headers, teacher={"base_url": other.url})
    server.respond = in_turn(Status(401, f"bad {KEY}"))
    with pytest.raises(BadInput, match=r"bad \[key\]"):
        gateway.ask(call())
    gateway.ask(call(role="judge"))
    sent = [[s.dialect.seen[0][1][name] for name in [*headers, "X-Gate"]] for s in (server, other)]
    assert sent == [["data", f"Bearer {KEY}", "from-the-environment"], [None] * 3]
    assert "dummy-key-for-tests" not in str(other.dialect.seen[0][1])
