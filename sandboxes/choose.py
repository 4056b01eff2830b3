"""Picks the back end. With none that can confine, the product refuses to run."""

from tthe.errors import BadInput
from tthe.experiment import SandboxSettings
from tthe.sandboxes import process
from tthe.sandboxes.base import Sandbox


def open_sandbox(settings: SandboxSettings) -> Sandbox:
    if obstacle := process.obstacle():
        raise BadInput(f"The process sandbox cannot run here: {obstacle}.")
    return process.ProcessSandbox()
