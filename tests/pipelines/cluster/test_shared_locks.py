"""Two `PostgresCoordination`s have a connection each, as two machines would."""

import subprocess

import psycopg
import pytest

from tests.models.support import start_python
from tests.support.servers import PASSWORD, new_database
from tests.support.ui import free_ports, until
from tthe.errors import BadInput, Outage
from tthe.home import Cluster, Home
from tthe.store.locks import open_coordination
from tthe.store.postgres_locks import PostgresCoordination
from tthe.util.concurrency import gather


@pytest.fixture
def url(postgres, name):
    return new_database(postgres, name)


def test_a_name_is_held_once_over_machines_and_threads(url):
    one, other = PostgresCoordination(url), PostgresCoordination(url)
    with one.exclusive("shop"), other.exclusive("another"):
        for rival in (one, other):
            with pytest.raises(BadInput, match="shop is already running"), rival.exclusive("shop"):
                pass
            with pytest.raises(TimeoutError), rival.lock("shop", wait_seconds=0):
                pass
    with other.exclusive("shop"):
        assert one.is_alive("shop")


def test_no_change_to_a_ledger_is_lost_and_a_failed_one_is_undone(url):
    machines = [PostgresCoordination(url) for _ in range(3)]

    def add(number):
        with machines[number % 3].ledger("study") as totals:
            totals["sum"] = totals.get("sum", 0) + number

    gather(add, range(120), 12)
    with pytest.raises(ZeroDivisionError), machines[0].ledger("study") as totals:
        totals["sum"] = 0
        totals["never"] = 1 / 0
    with machines[1].ledger("study") as totals:
        assert totals == {"sum": sum(range(120))}


def test_a_killed_process_holds_nothing(url):
    code = f"""
import time
from tthe.store.postgres_locks import PostgresCoordination
mine = PostgresCoordination({url!r})
with mine.exclusive("shop"), mine.ledger("study") as totals:
    totals["lost"] = 1
    print(mine.holder, flush=True)
    time.sleep(600)"""
    other = PostgresCoordination(url)
    with start_python(code, stdout=subprocess.PIPE) as child:
        try:
            holder = child.stdout.readline().strip()
            assert other.is_alive(holder) and other.is_alive("shop")
        finally:
            child.kill()
    with other.lock("shop", wait_seconds=60), other.ledger("study") as totals:
        assert totals == {}
    until(lambda: not other.is_alive(holder))


def test_a_process_that_has_lost_its_locks_can_spend_nothing(url, name, tmp_path):
    home = Home(tmp_path, cluster=Cluster(url, "unused"))
    dropped = open_coordination(home)
    with psycopg.connect(url) as admin, dropped.exclusive("shop"):
        admin.execute(
            "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity "
            "WHERE datname = %s AND application_name = 'tthe'",
            [name],
        )
        with pytest.raises(Outage, match="TTHE_POSTGRES"), dropped.ledger("study"):
            pass
        with open_coordination(home).exclusive("shop"):
            pass


@pytest.mark.parametrize("wrong", ["{}x", "x@{}", "{}%", "1/{}"])
def test_a_wrong_password_is_named_and_not_shown(url, wrong):
    with pytest.raises(BadInput, match="TTHE_POSTGRES") as refusal:
        PostgresCoordination(url.replace(PASSWORD, wrong.format(PASSWORD)))
    assert PASSWORD not in str(refusal.value)


def test_a_server_that_is_down_is_an_outage():
    with pytest.raises(Outage, match="TTHE_POSTGRES"):
        PostgresCoordination(f"postgresql://tthe@127.0.0.1:{free_ports(1)[0]}/none")
