import pytest

from tests.report import runs
from tests.support.synthetic_run import Synthesizer
from tthe.home import Home
from tthe.store.store import Store


@pytest.fixture(autouse=True)
def no_key(isolated, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")


def _made(make, factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANTHROPIC_API_KEY", "dummy-key-for-tests")
        patch.delenv("ANTHROPIC_AUTH_TOKEN", raising=False)
        return make(factory.mktemp("run"))


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    return _made(runs.shop, tmp_path_factory)


@pytest.fixture(scope="session")
def unlabelled(tmp_path_factory):
    return _made(runs.failed_judge, tmp_path_factory)


@pytest.fixture(scope="session")
def learner(tmp_path_factory):
    return _made(runs.learner, tmp_path_factory)


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    return _made(runs.study, tmp_path_factory)


@pytest.fixture(scope="session")
def graded(tmp_path_factory):
    home = tmp_path_factory.mktemp("graded")
    Synthesizer(Store(Home(home).store), "graded", branches=2, rounds=1, graded=True).write(30)
    return runs.Stored("graded", home)
