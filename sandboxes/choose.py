"""Picks the back end. With none that can confine, the product refuses to run."""

from tthe.errors import BadInput
from tthe.experiment.harness import SandboxSettings
from tthe.sandboxes import process
from tthe.sandboxes.base import Sandbox


def open_sandbox(settings: SandboxSettings) -> Sandbox:
    if settings.kind == "docker":
        return _docker(settings)
    obstacle = process.obstacle()
    if not obstacle:
        return process.ProcessSandbox()
    refusal = f"Model-written code runs only in a sandbox, and the process sandbox {obstacle}."
    if settings.kind == "process":
        raise BadInput(f'{refusal} Set `kind = "docker"` under [sandbox].')
    try:
        return _docker(settings)
    except BadInput as error:
        raise BadInput(f"{refusal} {error}") from None


def _docker(settings: SandboxSettings) -> Sandbox:
    from tthe.sandboxes.containers import DockerSandbox

    return DockerSandbox(settings.image)
