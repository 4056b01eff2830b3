import itertools
import json
import subprocess
import threading

import pytest

from tests.models.support import call, start_python, wait_until
from tests.support.scripted.server import Status
from tthe.errors import BadInput, CheckFailed, Stopped
from tthe.store.files import open_files
from tthe.store.tables import Revisions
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


def test_experiments_share_replies_only_within_one_endpoint(counting, serve, connect):
    first, elsewhere = connect(counting).ask(call()), serve(lambda request: "another model")
    sharing = connect(counting, experiment={"name": "same"}, concurrency=2)
    again = sharing.ask(call(role="signal", place="elsewhere"))
    assert (again.text, again.usage.role, sharing.sent) == (first.text, "signal", 0)
    apart = connect(elsewhere, experiment={"name": "other"})
    assert apart.ask(call()).text == "another model"
    assert apart.solver_settings() != sharing.solver_settings()
    assert connect(elsewhere, arm="transfer").ask(call()).text == "another model"


def test_an_experiment_that_moves_keeps_its_replies(counting, serve, connect):
    with pytest.raises(BadInput):
        connect(serve(lambda request: Status(404))).ask(call())
    before = connect(counting)
    first, moved = before.ask(call()), connect(serve(lambda request: "new"))
    assert (moved.ask(call()), moved.sent) == (first, 0)
    assert moved.solver_settings() == before.solver_settings()
    assert connect(counting, experiment={"name": "other"}).ask(call()) == first


def test_replies_without_an_origin_stay_with_their_endpoint(counting, serve, connect, tmp_path):
    files = open_files(str(tmp_path / "home" / "store"))
    model = {"provider": "anthropic", "name": "scripted", "base_url": counting.url}
    model |= dict.fromkeys(("proposer", "judge", "grader"))
    settings = json.dumps({"experiment": {"model": model}}).encode()
    Revisions(files, "experiments/trial/settings", ".json").add(settings)
    key = "52f5b3cc99a8f8b5fb4deb4a3c13e57437bdf7b4d5b565385adb7adb5e8fc84d"
    reply = {"content": [{"type": "text", "text": "old"}], "stop": "end"}
    reply["usage"] = {"key": key, "role": "solver"}
    files.write(f"replies/{key[:2]}/{key}.json", json.dumps(reply).encode())
    elsewhere = serve(lambda request: "new")

    def answer(name, server):
        gateway = connect(server, experiment={"name": name}, max_tokens=4096)
        gateway.check_roles()
        return gateway.ask(call()).text

    assert [answer("trial", elsewhere), answer("again", counting)] == ["old", "old"]
    assert not counting.probes + elsewhere.probes
    assert answer("other", elsewhere) == "new"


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
    next(tmp_path.rglob(f"{key}.*json")).write_text("{}")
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
