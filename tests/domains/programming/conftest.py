from contextlib import closing

import pytest

from tests.domains.programming.support import domain_on
from tests.sandboxes.support import IMAGE, KINDS
from tthe.experiment.harness import SandboxSettings
from tthe.sandboxes.choose import open_sandbox


@pytest.fixture(scope="module", params=KINDS)
def any_sandbox(request):
    with closing(open_sandbox(SandboxSettings(kind=request.param, image=IMAGE))) as sandbox:
        yield sandbox


@pytest.fixture(scope="module")
def sandbox():
    with closing(open_sandbox(SandboxSettings(kind="process"))) as sandbox:
        yield sandbox


@pytest.fixture
def load(tmp_path, sandbox):
    return lambda *rows, **table: domain_on(sandbox, tmp_path, rows, **table)
