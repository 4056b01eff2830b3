"""`audit`."""

import typer

from tthe.cli.common import AsJson, Overrides, Stored, emit, locate
from tthe.errors import CheckFailed


def audit(experiment: Stored, overrides: Overrides = None, as_json: AsJson = False) -> None:
    """Verify the chain of commits, and the hash of every file behind them."""
    from tthe.report.audit import audit_all
    from tthe.runs.registration import find_registration
    from tthe.scoring.notes import data_note
    from tthe.scoring.summary import summarize
    from tthe.store.store import Store

    name, home = locate(experiment, overrides)
    batches, problems = audit_all(store := Store(home.store), name)
    is_whole_run = not problems and find_registration(store, name)
    data = summarize(store, name).data if is_whole_run else []
    verified = f"`{name}` checks out. Commits verified: {batches}. {data_note(data) or ''}"
    document = {"ok": not problems, "batches": batches, "problems": problems}
    emit(
        as_json,
        document,
        lambda: "\n".join(problems) or verified.strip(),
    )
    if problems:
        raise typer.Exit(CheckFailed.exit_code)
