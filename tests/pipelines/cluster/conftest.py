import shutil
from itertools import count

import pytest

from tests.support import servers

NUMBERS = count()


def _need(program):
    if not shutil.which(program):
        pytest.skip(f"`{program}` is not on PATH")


@pytest.fixture(scope="session")
def postgres():
    if not servers.postgres_programs():
        pytest.skip("PostgreSQL's server is not installed (Debian: apt-get install postgresql)")
    with servers.postgres() as url:
        yield url


@pytest.fixture(scope="session")
def redis(tmp_path_factory):
    pytest.importorskip("dagster_celery", reason="tthe[cluster] is not installed")
    _need("redis-server")
    with servers.redis(tmp_path_factory.mktemp("redis")) as url:
        yield url


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    pytest.importorskip("s3fs", reason="tthe[cluster] is not installed")
    _need("weed")
    with servers.s3(tmp_path_factory.mktemp("s3")) as variables:
        yield variables


@pytest.fixture
def s3(s3_server, monkeypatch):
    for name, value in s3_server.items():
        monkeypatch.setenv(name, value)
    return s3_server


@pytest.fixture
def name():
    """For a database or a store of the test's own."""
    return f"test{next(NUMBERS)}"
