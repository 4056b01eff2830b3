"""`audit`."""

import typer

from tthe.cli.common import AsJson, Overrides, Stored, emit, locate
from tthe.errors import CheckFailed


def audit(experiment: Stored, overrides: Overrides = None, as_json: AsJson = False) -> None:
    """Verify the chain of commits, and the hash of every file behind them."""
    from tthe.report.audit import audit_all
    from tthe.store.store import Store

    name, home = locate(experiment, overrides)
    batches, problems = audit_all(Store(home.store), name)
    emit(
        as_json,
        {"ok": not problems, "batches": batches, "problems": problems},
        lambda: "\n".join(problems) or f"`{name}` checks out. Commits verified: {batches}.",
    )
    if problems:
        raise typer.Exit(CheckFailed.exit_code)
