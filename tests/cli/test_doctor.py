import pytest

from tests.sandboxes.support import IMAGE
from tests.support.running import tthe
from tests.support.scripted.dialects import OpenAIReasoning
from tests.support.scripted.server import ScriptedServer, Status


def checks(document, passed):
    return {c["name"]: c["detail"] for c in document["checks"] if c["passed"] is passed}


def test_without_an_experiment_the_sandbox_is_checked():
    found = tthe("doctor")
    assert "sandbox: cannot read a file of the host" in checks(found, True)
    assert list(checks(found, None)) == ["model"]


@pytest.mark.parametrize("kind", ["process", pytest.param("docker", marks=pytest.mark.docker)])
def test_a_sound_set_up_passes_for_one_tiny_conversation(trial, kind):
    found = checks(trial.tthe("doctor", f"sandbox.kind={kind}", f"sandbox.image={IMAGE}"), True)
    assert found["sandbox: back end"] == kind
    assert "model: key and endpoint" in found
    assert "model: tool calls of scripted" in found
    assert (len(trial.server.probes), trial.server.requests) == (2, [])


@pytest.mark.parametrize(
    ("fault", "named"), [(Status(401), "refused the key"), (Status(503), "does not work")]
)
def test_a_broken_endpoint_is_named_and_hides_nothing_else(trial, fault, named):
    trial.server.respond = lambda request: fault
    trial.server.answers_probes = False
    found = trial.tthe("doctor", code=1)
    assert list(checks(found, False)) == ["model: key and endpoint"]
    assert named in checks(found, False)["model: key and endpoint"]
    assert "sandbox: back end" in checks(found, True)


def test_a_teacher_that_takes_no_tools_is_named_beside_a_sound_solver(trial):
    trial.server.reports = "a-newer-model"
    with ScriptedServer(lambda request: "OK", dialect=OpenAIReasoning()) as other:
        teacher = ("model.teacher.provider=openai", f"model.teacher.base_url={other.url}")
        found = trial.tthe("doctor", *teacher, code=1)
    assert "use /v1/responses" in checks(found, False)["model: signal, proposer, judge, grader"]
    assert checks(found, True)["model: key and endpoint"] == "scripted answers as a-newer-model"


def test_a_seed_harness_that_does_not_load_is_named(trial, tmp_path):
    (tmp_path / "broken.py").write_text("def solve(:")
    found = trial.tthe("doctor", f"harness={tmp_path / 'broken.py'}", code=1)
    assert "load_failed" in checks(found, False)["domain: seed_harness_loads"]
