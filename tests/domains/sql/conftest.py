import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import ExitStack, closing
from pathlib import Path

import duckdb
import psycopg
import pytest

from tests.domains.sql.support import SHOP, make_sqlite
from tthe.domains.sql.domain import SqlDomain
from tthe.experiment.harness import SandboxSettings
from tthe.experiment_file import build_experiment
from tthe.sandboxes.choose import open_sandbox


@pytest.fixture(scope="session")
def sql_sandbox():
    with closing(open_sandbox(SandboxSettings())) as sandbox:
        yield sandbox


@pytest.fixture
def open_domain(sql_sandbox, tmp_path):
    with ExitStack() as domains:

        def opened(databases, path="tasks.csv", ids=None, **options):
            tasks = {"path": str(path), "databases": str(databases), "ids": ids}
            table = {"name": "shop", "domain": "sql", "tasks": tasks, "model": {"name": "none"}}
            experiment = build_experiment({**table, "options": options}, tmp_path)
            return domains.enter_context(closing(SqlDomain(experiment, sql_sandbox)))

        yield opened


@pytest.fixture(scope="session")
def sqlite_shop(tmp_path_factory):
    return make_sqlite(tmp_path_factory.mktemp("sqlite") / "shop.sqlite")


@pytest.fixture(scope="session")
def duckdb_shop(tmp_path_factory):
    path = tmp_path_factory.mktemp("duckdb") / "shop.duckdb"
    with duckdb.connect(path) as database:
        database.execute(SHOP)
    return path


@pytest.fixture
def shop(open_domain, sqlite_shop):
    return open_domain(sqlite_shop)


@pytest.fixture(scope="session")
def postgres_server():
    """The address of a private server on loopback, where only `admin` needs no password."""
    installed = [shutil.which("initdb"), *Path("/usr/lib/postgresql").glob("*/bin/initdb")]
    if not any(installed):
        pytest.skip("PostgreSQL's server is not installed (Debian: apt-get install postgresql)")
    programs = Path(next(filter(None, installed))).resolve().parent
    user = "nobody" if os.geteuid() == 0 else None  # The server refuses to run as root.
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
        if user:
            shutil.chown(folder, user)

        def call(program, *arguments):
            command = [programs / program, "-D", folder, *arguments]
            subprocess.run(command, user=user, cwd="/", check=True, stdout=subprocess.DEVNULL)

        call("initdb", "-U", "admin", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        Path(folder, "pg_hba.conf").write_text(
            "host all admin 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
        )
        free.close()
        # Autovacuum's transactions would pass for changes of the data, at any moment.
        settings = f"-h 127.0.0.1 -p {port} -k '' -F -c autovacuum=off"
        call("pg_ctl", "start", "-o", settings, "-l", f"{folder}/log")
        try:
            yield f"127.0.0.1:{port}"
        finally:
            call("pg_ctl", "stop", "-m", "immediate")


@pytest.fixture(scope="session")
def postgres_admin(postgres_server):
    url = f"postgresql://admin@{postgres_server}/postgres"
    with psycopg.connect(url, autocommit=True) as admin:
        # The role may write, so that it is the product that keeps queries from doing so.
        admin.execute(f"{SHOP} CREATE SEQUENCE tickets; CREATE TABLE salaries (amount int)")
        admin.execute("CREATE ROLE analyst LOGIN PASSWORD 'test-password'")
        admin.execute("GRANT ALL ON customers, orders, tickets TO analyst")
        yield admin


@pytest.fixture
def postgres_shop(postgres_server, postgres_admin, monkeypatch):
    monkeypatch.setenv("PGPASSWORD", "test-password")
    return f"postgresql://analyst@{postgres_server}/postgres"


@pytest.fixture
def own_postgres(postgres_server, postgres_admin, postgres_shop):
    """A shop that a test may change: the analyst's URL, and the owner's connection."""
    name = f"shop_{uuid.uuid4().hex}"
    postgres_admin.execute(f"CREATE DATABASE {name}")
    with psycopg.connect(f"postgresql://admin@{postgres_server}/{name}", autocommit=True) as admin:
        admin.execute(f"ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO analyst; {SHOP}")
        yield f"postgresql://analyst@{postgres_server}/{name}", admin
