"""`audit`."""

import typer

from tthe.cli.common import AsJson, ExperimentFile, Overrides, emit, experiment_from
from tthe.errors import CheckFailed


def audit(experiment: ExperimentFile, overrides: Overrides = None, as_json: AsJson = False) -> None:
    """Verify the chain of commits, and the hash of every file behind them."""
    from tthe.audit import audit
    from tthe.home import Home
    from tthe.store.store import Store

    name = experiment_from(experiment, overrides).name
    batches, problems = audit(Store(Home.from_environment().store), name)
    emit(
        as_json,
        {"ok": not problems, "batches": batches, "problems": problems},
        lambda: "\n".join(problems) or f"All {batches} commits of `{name}` check out.",
    )
    if problems:
        raise typer.Exit(CheckFailed.exit_code)
