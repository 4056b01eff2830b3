import itertools
import subprocess
import threading

import pytest

from tests.models.support import call, start_python, wait_until
from tthe.errors import CheckFailed, Stopped
from tthe.util.concurrency import gather, spawn


@pytest.fixture
def counting(serve):
    numbers = itertools.count()
    return serve(lambda request: f"reply {next(numbers)}")


def test_each_part_of_the_key_gives_its_own_reply(counting, connect):
    def ask_all():
        gateway = connect(counting)
        calls = [call(), call("other"), call(draw=1), call(repeat=1), call(scope="branch")]
        others = [
            connect(counting, name="another"),
            connect(counting, extra_body={"top_k": 1}),
            connect(counting, experiment={"seed": 1}),
            connect(counting, max_tokens=9),
            connect(counting, grades=True),
        ]
        return [*map(gateway.ask, calls), *(other.ask(call()) for other in others)]

    replies = ask_all()
    assert len({reply.text for reply in replies}) == 10
    assert ask_all() == replies
    assert len(counting.requests) == 10


def test_the_key_ignores_address_experiment_role_and_place(counting, serve, connect):
    first = connect(counting).ask(call())
    moved = connect(serve(lambda request: "new"), experiment={"name": "other"}, concurrency=2)
    again = moved.ask(call(role="signal", place="elsewhere"))
    assert (again.text, again.usage.role, moved.sent) == (first.text, "signal", 0)


def test_a_graders_replies_lie_under_gold(counting, connect, tmp_path):
    connect(counting, grades=True).ask(call(role="grader"))
    store = tmp_path / "home" / "store"
    assert [path.relative_to(store).parts[0] for path in store.rglob("replies")] == ["gold"]


def test_identical_requests_in_flight_are_sent_once(counting, connect):
    gateways = [connect(counting), connect(counting)]
    replies = gather(lambda n: gateways[n % 2].ask(call(f"q{n // 20}")).text, range(100))
    assert len(set(replies)) == len(counting.requests) == sum(g.sent for g in gateways) == 5


def test_a_cached_run_needs_no_key_and_no_sdk(counting, connect, tmp_path, monkeypatch):
    connect(counting).ask(call())
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    code = f"""
reply = gateway_for({counting.url!r}, {str(tmp_path / "home")!r}).ask(call())
print(reply.text, set(sys.modules) & {{"anthropic", "openai", "httpx2"}})"""
    assert start_python(code, stdout=subprocess.PIPE).communicate()[0] == "reply 0 set()\n"


def test_a_damaged_reply_is_named(counting, connect, tmp_path):
    gateway = connect(counting)
    key = gateway.ask(call()).usage.key
    next(tmp_path.rglob(f"{key}.json")).write_text("{}")
    with pytest.raises(CheckFailed, match=key):
        gateway.ask(call())


def test_closing_keeps_replies_in_flight_and_refuses_the_rest(serve, connect):
    release = threading.Event()
    server = serve(lambda request: release.wait() and "paid for")
    gateway = connect(server, concurrency=1)
    spawn(lambda: gateway.ask(call("flying")))
    wait_until(lambda: server.requests)
    queued = spawn(lambda: gateway.ask(call("queued")))
    closing = spawn(gateway.close)
    assert isinstance(queued.exception(), Stopped)
    assert not closing.done()
    gateway.close(wait=False)
    release.set()
    closing.result()
    resumed = connect(server)
    assert (resumed.ask(call("flying")).text, resumed.sent) == ("paid for", 0)
    with pytest.raises(Stopped):
        gateway.ask(call("late"))
