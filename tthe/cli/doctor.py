"""Checking the set-up before a run is paid for."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from tthe.domains import conformance, domain_class
from tthe.domains.conformance import Finding
from tthe.errors import BadInput, TtheError
from tthe.experiment import Experiment
from tthe.experiment.harness import SandboxSettings
from tthe.experiment_file import load_experiment
from tthe.harness.seed import seed_of
from tthe.home import Home
from tthe.models.gateway import Gateway, open_model
from tthe.models.roles import by_model
from tthe.models.types import Role
from tthe.runs.session import Notify
from tthe.sandboxes import canary
from tthe.sandboxes.choose import open_sandbox
from tthe.store.store import Store
from tthe.util.concurrency import gather


def examine(path: Path | None, overrides: Sequence[str], notify: Notify) -> list[Finding]:
    if path is None:
        skipped = Finding("model", None, "name an experiment file to check its key and endpoint")
        return [*_guarded("sandbox", lambda: _sandbox(SandboxSettings())), skipped]
    experiment = load_experiment(path, overrides)
    return [
        *_guarded("sandbox", lambda: _sandbox(experiment.sandbox)),
        *_guarded("domain", lambda: conformance.check(path, overrides)),
        *_guarded("model", lambda: _models(experiment, notify)),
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


def _models(experiment: Experiment, notify: Notify) -> list[Finding]:
    home, tools = Home.of(experiment), False
    domain = domain_class(experiment.domain, experiment.folder)
    with suppress(BadInput):  # The domain's checks report a seed that cannot be read.
        tools = domain.stateful and seed_of(experiment, domain).offers_tools
    with open_model(experiment, home, Store(home.store).files, notify=notify) as model:
        groups = by_model(model.endpoints)
        return [found for group in gather(partial(_roles, model, tools), groups) for found in group]


def _roles(model: Gateway, solver_tools: bool, roles: list[Role]) -> list[Finding]:
    asked, solves = model.endpoints[roles[0]].name, "solver" in roles
    name = "key and endpoint" if solves else ", ".join(roles)
    try:
        found = model.check(roles, solver_tools)
    except TtheError as error:
        return [Finding(name, False, str(error))]
    served = f" as {found.reported}" if found.reported not in ("", asked) else ""
    without = "" if found.takes_temperature else ", and takes no temperature"
    findings = [Finding(name, True, f"{asked} answers{served}{without}")]
    if found.calls_tools is not None:
        detail = "takes its call back" if found.calls_tools else "called no tool when asked to"
        findings.append(
            Finding(f"tool calls of {asked}", found.calls_tools or None, f"it {detail}")
        )
    return findings
