from contextlib import ExitStack

import pytest

from tests.domains.repository.shop import table
from tthe.experiment_file import build_experiment
from tthe.runs.session import open_session


@pytest.fixture
def opened(tmp_path):
    """Opens a session on the example project. Keyword arguments change its `[options]`."""
    with ExitStack() as stack:

        def open_it(tasks=None, url="http://127.0.0.1:9", limits=None, **options):
            settings = table(**options)
            settings["tasks"] |= tasks or {}
            settings |= {"model": {"name": "scripted", "base_url": url}, "limits": limits or {}}
            experiment = build_experiment({"name": "test", **settings}, tmp_path)
            return stack.enter_context(open_session(experiment))

        yield open_it
