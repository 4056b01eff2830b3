import pytest

from tests.domains.tools.support import example_domain
from tthe.domains.loading import load_tasks


@pytest.fixture
def domain():
    domain = example_domain()
    yield domain
    domain.sandbox.close()


@pytest.fixture
def tasks(domain):
    return {task.id: task for task in load_tasks(domain)}
