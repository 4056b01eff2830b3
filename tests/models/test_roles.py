import threading

import pytest

from tests.models.support import call, in_turn
from tests.support.scripted.server import Status
from tthe.errors import BadInput
from tthe.experiment.models import ModelSettings
from tthe.models.roles import ROLES, endpoints_of
from tthe.util.concurrency import gather

LOCAL, REMOTE = "http://127.0.0.1:1/v1", "https://models.example/v1"


def resolved(field, **model):
    endpoints = endpoints_of(ModelSettings.model_validate({"name": "small", **model}))
    return [getattr(endpoints[role], field) for role in ROLES]


def test_a_role_overrules_the_teacher_which_overrules_the_solver():
    teacher = {"name": "big", "max_tokens": 7}
    model = {"teacher": teacher, "judge": "fair", "proposer": {"max_tokens": 9}, "max_tokens": 5}
    assert resolved("name", **model) == ["small", "big", "big", "fair", "big"]
    assert resolved("max_tokens", **model) == [5, 7, 9, 7, 7]


def test_another_address_inherits_nothing_of_the_server_above():
    own = {"base_url": LOCAL, "api_key_env": "MINE", "extra_body": {"a": 1}, "concurrency": 4}
    model = {**own, "provider": "openai", "teacher": {"provider": "anthropic"}, "retry_seconds": 1}
    model["grader"] = {"name": "fair"}
    expected = [None, "ANTHROPIC_API_KEY", {}, 32]
    for (field, value), fresh in zip(own.items(), expected, strict=True):
        assert resolved(field, **model) == [value, *[fresh] * 4]
    assert resolved("retry_seconds", **model) == [1] * 5


@pytest.mark.parametrize(
    ("solver", "teacher", "keys"),
    [
        ({}, {"base_url": REMOTE}, ["OPENAI_API_KEY", None]),
        ({"base_url": LOCAL}, {"base_url": REMOTE}, ["OPENAI_API_KEY", None]),
        ({"base_url": LOCAL}, {"base_url": "https://api.openai.com/v1/"}, [None, "OPENAI_API_KEY"]),
        ({}, {"base_url": REMOTE, "api_key_env": "OPENAI_API_KEY"}, [None, "OPENAI_API_KEY"]),
        ({"base_url": LOCAL}, {"base_url": LOCAL + "/"}, ["OPENAI_API_KEY"] * 2),
    ],
)
def test_the_usual_key_serves_one_address(solver, teacher, keys):
    assert resolved("api_key_env", provider="openai", teacher=teacher, **solver)[:2] == keys


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ({"base_url": REMOTE, "judge": {"base_url": "https://api.anthropic.com"}}, "could be"),
        ({"judge": {"api_key_env": "sk-123"}}, r"model\.judge\.api_key_env"),
        ({"teacher": {"base_url": REMOTE + "?key=1"}}, r"model\.teacher\.base_url"),
        ({"headers": {"X-Api-Key": "123"}}, "looks secret"),
    ],
)
def test_a_key_in_doubt_or_in_the_settings_is_refused(model, words):
    with pytest.raises(BadInput, match=words):
        resolved("name", **model)


def test_each_endpoint_gets_its_own_roles_key_and_limit(serve, connect, monkeypatch):
    monkeypatch.setenv("SMALL_KEY", "the-solvers-own-key")
    together = threading.Barrier(5, timeout=60)
    small, big, open_ = (serve(lambda request: f"{together.wait()}") for _ in range(3))
    teacher = {"provider": "anthropic", "name": "big", "base_url": big.url, "concurrency": 3}
    gateway = connect(
        small,
        provider="openai",
        api_key_env="SMALL_KEY",
        concurrency=2,
        teacher=teacher,
        judge={"base_url": open_.url},
    )
    calls = [call(f"s{n}") for n in range(4)] + [call(f"t{n}", "signal") for n in range(6)]
    gather(gateway.ask, calls)
    assert (small.peak, big.peak) == (2, 3)
    assert (small.keys, big.keys) == (
        {"Bearer the-solvers-own-key"},
        {"Bearer dummy-key-for-tests"},
    )
    open_.respond = in_turn(Status(401))
    with pytest.raises(BadInput, match=r"model\.judge\.api_key_env"):
        gateway.ask(call(role="judge"))
    assert open_.keys == {"Bearer -"}


def test_each_model_is_tried_once_per_store(serve, connect):
    small, big = serve(in_turn("ok")), serve(in_turn("ok"))
    for name in ("first", "second"):
        teacher = {"provider": "openai", "base_url": big.url}
        connect(small, teacher=teacher, experiment={"name": name}).check_roles()
    assert [len(probe["messages"]) for probe in small.probes + big.probes] == [1, 1, 3]
    connect(small, "alone").check_roles()
    assert len(small.probes) == 3


def test_a_model_that_refuses_tools_stops_the_run_before_it_spends(serve, connect):
    server = serve(lambda seen: Status(400, "no tools here") if seen["tools"] else "OK")
    server.answers_probes = False
    with pytest.raises(BadInput, match=r"proposer.*no tools here.*model\.teacher"):
        connect(server, teacher="big").check_roles()
