"""Checking the set-up before a run is paid for."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from pathlib import Path

from tthe.domains import conformance
from tthe.domains.conformance import Finding
from tthe.errors import TtheError
from tthe.experiment import Experiment
from tthe.experiment.harness import SandboxSettings
from tthe.experiment_file import load_experiment
from tthe.home import Home
from tthe.models.gateway import open_model
from tthe.runs.session import Notify
from tthe.sandboxes import canary
from tthe.sandboxes.choose import open_sandbox
from tthe.store.store import Store


def examine(path: Path | None, overrides: Sequence[str], notify: Notify) -> list[Finding]:
    if path is None:
        skipped = Finding("model", None, "name an experiment file to check its key and endpoint")
        return [*_guarded("sandbox", lambda: _sandbox(SandboxSettings())), skipped]
    experiment = load_experiment(path, overrides)
    return [
        *_guarded("sandbox", lambda: _sandbox(experiment.sandbox)),
        *_guarded("domain", lambda: conformance.check(path, overrides)),
        *_guarded("model", lambda: _endpoint(experiment, notify)),
    ]


def _guarded(name: str, check: Callable[[], Iterable[Finding]]) -> list[Finding]:
    """One broken part does not hide the state of the others."""
    try:
        return [Finding(f"{name}: {f.name}", f.passed, f.detail) for f in check()]
    except TtheError as error:
        return [Finding(name, False, str(error))]


def _sandbox(settings: SandboxSettings) -> list[Finding]:
    with closing(open_sandbox(settings)) as sandbox:
        checks = [Finding(*check) for check in canary.check(sandbox)]
        return [Finding("back end", True, sandbox.kind), *checks]


def _endpoint(experiment: Experiment, notify: Notify) -> list[Finding]:
    home = Home.of(experiment)
    with open_model(experiment, home, Store(home.store).files, notify=notify) as model:
        model.check()
    return [Finding("key and endpoint", True, f"{experiment.model.name} answers")]
