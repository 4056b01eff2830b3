import pytest

from tests.domains.datascience.support import PACKAGES
from tests.domains.programming.support import domain_on
from tests.sandboxes.support import IMAGE, KINDS
from tthe.experiment.harness import SandboxSettings
from tthe.sandboxes.choose import open_sandbox


@pytest.fixture(scope="session")
def sandboxes():
    """Each back end is opened once, since its warm parent takes seconds."""
    opened = {}
    yield (
        lambda kind: (
            opened.get(kind)
            or opened.setdefault(kind, open_sandbox(SandboxSettings(kind=kind, image=IMAGE)))
        )
    )
    for sandbox in opened.values():
        sandbox.close()


@pytest.fixture(params=KINDS)
def load_bare(request, sandboxes, tmp_path):
    """On each back end, with the standard library alone."""
    table = {"domain": "datascience", "environment": {"packages": []}}
    return lambda row, **more: domain_on(sandboxes(request.param), tmp_path, [row], **table, **more)


@pytest.fixture
def load(sandboxes, tmp_path):
    table = {"domain": "datascience", "environment": {"packages": PACKAGES, "python": "3.11"}}
    return lambda row, **more: domain_on(sandboxes("process"), tmp_path, [row], **table, **more)
