import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

pytest_plugins = ["tests.support.fixtures"]

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=50,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")
# Or its examples would hold constants of whichever modules earlier tests had imported.
providers.is_local_module_file = lambda path: False


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has its own home, and no real key or endpoint within reach."""
    monkeypatch.setenv("TTHE_HOME", str(tmp_path / "home"))
    for provider in ("ANTHROPIC", "OPENAI"):
        monkeypatch.setenv(f"{provider}_API_KEY", "dummy-key-for-tests")
        monkeypatch.delenv(f"{provider}_BASE_URL", raising=False)
        monkeypatch.delenv(f"{provider}_CUSTOM_HEADERS", raising=False)
    monkeypatch.delenv("AZURE_OPENAI_ENDPOINT", raising=False)
    for name in ("ANTHROPIC_AUTH_TOKEN", "TTHE_STORE", "TTHE_POSTGRES", "TTHE_REDIS"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="session")
def reference_data():
    return Path(os.environ["TTHE_REFERENCE_DATA"]).resolve()


def pytest_runtest_setup(item):
    # Docker tests never fall back to the machine's own engine.
    needs = {"docker": "DOCKER_HOST", "reference": "TTHE_REFERENCE_DATA"}
    for marker, variable in needs.items():
        if item.get_closest_marker(marker) and not os.environ.get(variable):
            pytest.skip(f"{variable} is not set")
    if item.get_closest_marker("browser") and not shutil.which("chromium"):
        pytest.skip("chromium is not on PATH")
