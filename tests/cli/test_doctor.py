import pytest

from tests.sandboxes.support import IMAGE
from tests.support.running import tthe
from tests.support.scripted.server import Status


def checks(document, passed):
    return {c["name"]: c["detail"] for c in document["checks"] if c["passed"] is passed}


def test_without_an_experiment_the_sandbox_is_checked():
    found = tthe("doctor")
    assert "sandbox: cannot read a file of the host" in checks(found, True)
    assert list(checks(found, None)) == ["model"]


@pytest.mark.parametrize("kind", ["process", pytest.param("docker", marks=pytest.mark.docker)])
def test_a_sound_set_up_passes_for_one_tiny_call(trial, kind):
    found = checks(trial.tthe("doctor", f"sandbox.kind={kind}", f"sandbox.image={IMAGE}"), True)
    assert found["sandbox: back end"] == kind
    assert "model: key and endpoint" in found
    assert len(trial.server.probes) == 1


@pytest.mark.parametrize(
    ("fault", "named"), [(Status(401), "refused the key"), (Status(503), "does not work")]
)
def test_a_broken_endpoint_is_named_and_hides_nothing_else(trial, fault, named):
    trial.server.respond = lambda request: fault
    trial.server.answers_probes = False
    found = trial.tthe("doctor", code=1)
    assert list(checks(found, False)) == ["model"]
    assert named in checks(found, False)["model"]
    assert "sandbox: back end" in checks(found, True)
