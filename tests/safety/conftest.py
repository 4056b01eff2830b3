import shutil

import pytest

from tests.safety.support import KEY, Unbroken, open_trial


@pytest.fixture(scope="session")
def unbroken(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ANTHROPIC_API_KEY", KEY)
        with open_trial(tmp_path_factory.mktemp("unbroken")) as trial:
            return Unbroken(trial, trial.run())


@pytest.fixture
def trial(tmp_path):
    """An experiment that has never run. Its home is the test's own TTHE_HOME."""
    with open_trial(tmp_path) as trial:
        yield trial


@pytest.fixture
def finished(trial, unbroken):
    """A copy of the unbroken run, in another folder and with another server."""
    shutil.copytree(unbroken.trial.home, trial.home)
    return trial
