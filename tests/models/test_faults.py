import random
import threading
import time
import traceback
from email.utils import formatdate
from types import SimpleNamespace

import pytest

from tests.models.support import call, converse, gateway_for, in_turn, wait_until
from tests.support.scripted.server import Dropped, ErrorEvent, ScriptedServer, Status, text_of
from tthe.errors import BadInput, Outage, Stopped
from tthe.models.sender import EMPTY_TRIES
from tthe.util.concurrency import gather, spawn

PASSING = [
    *(Status(code) for code in (408, 429, 500, 502, 503, 529)),
    Status(402, "in-flight budget", retry_after=0.001),
    ErrorEvent(),
    ErrorEvent("api_error", "Internal error"),
    Dropped(),
    Dropped(cleanly=True),
    "",
    " \n",
]
SPENT = {"details": {"error_code": "enforced_spend_limit_reached"}}
TOO_LARGE = "Request too large for big on tokens per min (TPM): Limit 30000, Requested 45000."


def cached(tmp_path):
    return list(tmp_path.rglob("replies/*/*.json"))


def test_every_passing_fault_is_retried_and_announced_once(serve, connect, provider):
    server, notices = serve(in_turn(*PASSING, "whole")), []
    reply = connect(server, provider=provider, notify=notices.append).ask(call())
    assert (reply.text, len(server.requests)) == ("whole", len(PASSING) + 1)
    assert "HTTP 408" in notices[0]
    assert len(notices) < len(PASSING)


def test_mixed_faults_change_no_reply(serve, connect, provider):
    own_dice = {}

    def now_and_then(seen):
        # Shared dice would let the threads' order give one request three empty replies in a row.
        dice = own_dice.setdefault(text_of(seen), random.Random(text_of(seen)))
        return dice.choice(PASSING) if dice.random() < 0.3 else text_of(seen)

    clean, flaky = serve(text_of), serve(now_and_then)
    calls = [call(f"q{n}") for n in range(60)]
    expected = gather(connect(clean, "clean", provider=provider).ask, calls)
    assert gather(connect(flaky, "flaky", provider=provider).ask, calls) == expected
    assert len(flaky.requests) > len(clean.requests)


def test_retry_after_sets_the_wait_and_closing_ends_it(serve, connect):
    notices = []
    gateway = connect(serve(in_turn(Status(429, retry_after=300))), notify=notices.append)
    asking = spawn(lambda: gateway.ask(call()))
    wait_until(lambda: notices)
    gateway.close()
    assert "Retrying in 300.0 s" in notices[0]
    assert isinstance(asking.exception(), Stopped)


@pytest.mark.parametrize(
    "wait", [7200, formatdate(time.time() + 7200, usegmt=True)], ids=["seconds", "date"]
)
def test_a_wait_beyond_retry_seconds_is_an_outage_at_once(serve, connect, wait):
    server = serve(in_turn(Status(429, retry_after=wait)))
    with pytest.raises(Outage, match="asks for a wait"):
        connect(server).ask(call())
    assert len(server.requests) == 1


@pytest.mark.parametrize("fault", [Status(429), Status(500, "Context size has been exceeded.")])
def test_crowding_lowers_concurrency_and_it_recovers(serve, connect, fault):
    together, notices = threading.Barrier(8, timeout=60), []
    server = serve(in_turn(fault, "ok"))
    gateway = connect(server, concurrency=8, notify=notices.append)
    for n in range(8):
        gateway.ask(call(f"calm {n}"))
    assert "requests at a time: 4" in notices[0]
    server.respond = lambda request: f"number {together.wait()}"
    gather(gateway.ask, [call(f"busy {n}") for n in range(32)])
    assert server.peak == 8


@pytest.mark.parametrize("fault", [Status(500), Dropped(), ""])
def test_a_lasting_outage_stops_and_is_not_cached(serve, connect, provider, fault):
    server = serve(in_turn(fault))
    gateway = connect(server, provider=provider, retry_seconds=0.05)
    with pytest.raises(Outage, match="retry_seconds"):
        gateway.ask(call())
    server.respond = in_turn("back")
    assert gateway.ask(call()).text == "back"


def test_one_outage_is_waited_out_once(serve, connect, monkeypatch):
    server = serve(in_turn(Status(500)))
    a_second_a_request = SimpleNamespace(monotonic=lambda: len(server.requests))
    monkeypatch.setattr("tthe.models.sender.time", a_second_a_request)
    gateway = connect(server, retry_seconds=5)
    with pytest.raises(Outage):
        gateway.ask(call("first"))
    with pytest.raises(Outage):
        gateway.ask(call("second"))
    assert sum("second" in text_of(request) for request in server.requests) == 1

    server.respond = in_turn("back", Status(500), "patient again")
    assert [gateway.ask(call(text)).text for text in "ab"] == ["back", "patient again"]


def test_a_slow_reply_is_announced_and_awaited(serve, connect, monkeypatch):
    monkeypatch.setattr("tthe.models.waiting.FIRST_NOTICE_SECONDS", 0.05)
    notices = []
    server = serve(lambda request: wait_until(lambda: notices) or "at last")
    reply = connect(server, teacher="big", notify=notices.append).ask(call(role="judge"))
    assert f"a judge reply from big (anthropic {server.url})" in notices[0]
    assert (reply.text, len(server.requests)) == ("at last", 1)


def test_a_server_that_stalls_for_good_is_named_as_silent(serve, connect, provider, monkeypatch):
    monkeypatch.setattr("tthe.models.providers.clients.SILENCE_SECONDS", 0.05)
    over = threading.Event()
    server = serve(lambda request: over.wait() and "too late")
    with pytest.raises(Outage, match=r"s of silence from 127\.0\.0\.1"):
        connect(server, provider=provider, retry_seconds=0).ask(call())
    over.set()


def test_a_server_that_has_gone_is_an_outage(connect, provider):
    with ScriptedServer(in_turn("ok")) as server:
        gateway = connect(server, provider=provider, retry_seconds=0)
        gateway.check()
    with pytest.raises(Outage, match="connection"):
        gateway.ask(call())
    with pytest.raises(Outage, match="connection"):
        gateway.check()


@pytest.mark.parametrize(
    ("fault", "error", "words"),
    [
        (Status(401), BadInput, "_API_KEY"),
        (Status(400, "API key not valid."), BadInput, "_API_KEY"),
        (Status(404), BadInput, "model.name"),
        (Status(400, "Model Not Exist"), BadInput, "model.name"),
        (Status(402), Outage, "credit"),
        (Status(400, "Your credit balance is too low"), Outage, "credit"),
        (Status(429, kind="insufficient_quota"), Outage, "credit"),
        (Status(429, kind="project_spend_limit_exceeded"), Outage, "reached its spend limit"),
        (Status(429, fields=SPENT, kind="rate_limit_error"), Outage, "reached its spend limit"),
        (Status(400, "You have reached your specified API usage limits"), Outage, "spend limit"),
        (Status(403, "Workspace daily budget of $5.00 exceeded."), Outage, "spend limit"),
        (Status(403, "Key limit exceeded (total limit)"), Outage, "spend limit"),
        (Status(429, TOO_LARGE, kind="rate_limit_exceeded"), Outage, "waiting cannot help"),
    ],
)
def test_a_set_up_fault_stops_at_once(serve, connect, provider, tmp_path, fault, error, words):
    server = serve(in_turn(fault))
    with pytest.raises(error, match=words):
        connect(server, provider=provider, max_tokens=100).ask(call())
    assert (len(server.requests), cached(tmp_path)) == (1, [])


@pytest.mark.parametrize(
    "said", ["top_q: unknown field", "The context length is 8192, but you requested 16000"]
)
def test_a_400_for_every_request_is_a_set_up_fault(serve, connect, provider, tmp_path, said):
    server = serve(lambda request: Status(400, said) if request["tools"] else "ok")
    with pytest.raises(BadInput, match=said):
        converse(connect(server, provider=provider), turns=1)
    assert not cached(tmp_path)


@pytest.mark.parametrize(
    ("fault", "stop"),
    [
        (Status(400, "prompt is too long: 9 tokens > 8 maximum"), "context_overflow"),
        (Status(400, kind="exceed_context_size_error"), "context_overflow"),
        (Status(413), "context_overflow"),
        (Status(400, kind="content_filter"), "refusal"),
        (Status(400, "roles must alternate"), "rejected"),
        (
            Status(422, "bad field in: the rate limit on a credit balance, my spending limit"),
            "rejected",
        ),
        ("", "empty"),
    ],
)
def test_a_failure_of_one_request_is_named_and_asked_again_later(
    serve, connect, provider, fault, stop
):
    server = serve(lambda request: fault if "question" in text_of(request) else "ok")
    gateway = connect(server, provider=provider, retry_seconds=0)
    reply = gateway.ask(call())
    assert (reply.stop, reply.content, bool(reply.detail)) == (stop, [], True)
    assert gateway.ask(call()) == reply
    tries = sum("question" in text_of(request) for request in server.requests)
    assert tries == (1 if fault else EMPTY_TRIES)
    assert not gateway.stored([reply.usage])
    server.respond = in_turn("repaired")
    later = connect(server, provider=provider)
    reply = later.ask(call())
    assert (reply.text, later.stored([reply.usage])) == ("repaired", True)


def test_a_missing_key_is_named_before_anything_is_sent(serve, connect, provider):
    server = serve(in_turn("ok"))
    gateway = connect(server, provider=provider, api_key_env="TTHE_UNSET_KEY")
    gateway.warm_up()
    with pytest.raises(BadInput, match="TTHE_UNSET_KEY is not set"):
        gateway.ask(call())
    assert not server.requests


@pytest.mark.parametrize("url", ["127.0.0.1:8400", "http://", "http://127.0.0.1:port"])
def test_a_malformed_address_is_refused(tmp_path, url):
    with pytest.raises(BadInput, match="base_url"):
        gateway_for(url, tmp_path).ask(call())


def test_an_echoed_key_goes_nowhere(serve, connect, provider, tmp_path):
    key, notices = "dummy-key-for-tests", []
    echo = f"you sent {key}"
    faults = [Status(500, echo), ErrorEvent(message=echo), Status(400, echo), echo, echo]
    server = serve(in_turn(*faults, Status(401, echo)))
    recording = tmp_path / "replies.jsonl"
    with connect(server, provider=provider, notify=notices.append, recording=recording) as gateway:
        assert "you sent [key]" in gateway.ask(call("one")).detail
        assert gateway.ask(call("two")).text == "you sent [key]"
        with pytest.raises(BadInput) as caught:
            gateway.ask(call("three"))
    assert caught.value.__context__ is None
    assert key not in "".join([*notices, *traceback.format_exception(caught.value)])
    assert not any(key.encode() in p.read_bytes() for p in tmp_path.rglob("*") if p.is_file())


def test_the_check_is_never_cached(serve, connect, provider):
    server = serve(in_turn("OK", Status(401)))
    server.answers_probes = False
    gateway = connect(server, provider=provider)
    gateway.check()
    with pytest.raises(BadInput):
        gateway.check()
