import subprocess
import threading

import pytest

from tests.models.support import call, start_python, wait_until
from tests.support.scripted.server import text_of
from tthe.errors import BadInput
from tthe.home import Home
from tthe.store.locks import open_coordination
from tthe.util.concurrency import spawn


def test_a_name_is_held_once_within_a_process(tmp_path):
    with open_coordination(Home(tmp_path)).exclusive("shop"):
        again = open_coordination(Home(tmp_path))
        with pytest.raises(BadInput, match="shop is already running"), again.exclusive("shop"):
            pass
    with again.exclusive("shop"):
        pass


def test_processes_share_requests_in_flight_and_one_limit(serve, tmp_path):
    go = threading.Event()
    server = serve(lambda request: go.wait() and text_of(request))
    code = f"""
from tthe.util.concurrency import gather
gateway = gateway_for({server.url!r}, {str(tmp_path)!r}, concurrency=3)
gateway.warm_up()
print("ready", flush=True)
gather(gateway.ask, [call(f"q{{n}}") for n in range(START, START + 30)])
print(gateway.sent)"""
    children = [start_python(f"START = {n}{code}", stdout=subprocess.PIPE) for n in (0, 10)]
    assert [child.stdout.readline() for child in children] == ["ready\n"] * 2
    wait_until(lambda: len(server.requests) >= 3)
    go.set()
    assert sum(int(child.communicate()[0]) for child in children) == len(server.requests) == 40
    assert server.peak == 3


def test_a_killed_process_holds_nothing(serve, connect, tmp_path):
    killed = threading.Event()
    server = serve(lambda request: killed.wait() and "ok")
    home = tmp_path / "home"
    settings = {"concurrency": 1, "max_tokens": 4096, "budget": {"tokens": 5000}}
    child = start_python(f"""
from tthe.store.locks import open_coordination
with open_coordination(Home(Path({str(home)!r}))).exclusive("shop"):
    gateway_for({server.url!r}, {str(home)!r}, **{settings!r}).ask(call())""")
    try:
        wait_until(lambda: server.requests)
        coordination = open_coordination(Home(home))
        with pytest.raises(BadInput), coordination.exclusive("shop"):
            pass
        waiting = spawn(lambda: connect(server, **settings).ask(call()))
    finally:
        child.kill()
        child.wait()
        killed.set()
    with coordination.exclusive("shop"):
        assert waiting.result(60).text == "ok"


def test_a_disk_that_takes_no_more_is_an_outage(tmp_path):
    code = f"""
import resource
from tthe.store.locks import open_coordination
from tthe.errors import Outage
coordination = open_coordination(Home(Path({str(tmp_path)!r})))
with coordination.ledger("shop") as totals:
    totals["kept"] = 1
resource.setrlimit(resource.RLIMIT_FSIZE, (0, -1))
try:
    with coordination.ledger("shop") as totals:
        totals["lost"] = 1
except Outage:
    sys.exit(3)"""
    assert start_python(code, stdout=subprocess.PIPE, stderr=subprocess.PIPE).wait() == 3
    with open_coordination(Home(tmp_path)).ledger("shop") as totals:
        assert totals == {"kept": 1}
