"""`doctor`."""

from pathlib import Path
from typing import Annotated

import typer

from tthe.cli.common import AsJson, Overrides, emit, progress
from tthe.errors import BadInput, CheckFailed
from tthe.util.formatting import columns

MARKS = {True: "ok", False: "FAILED", None: "skipped"}


def doctor(
    experiment: Annotated[
        Path | None, typer.Argument(metavar="EXP", help="An experiment's file or folder.")
    ] = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Check the sandbox with a canary. With EXP, also its domain, its key and its endpoint."""
    from tthe.cli.doctor import examine

    if overrides and experiment is None:
        raise BadInput("--set changes an experiment, so name one: tthe doctor EXP.")
    findings = examine(experiment, overrides or (), progress)
    ok = all(finding.passed is not False for finding in findings)
    rows = ([MARKS[f.passed], f.name, f.detail] for f in findings)
    document = {"ok": ok, "checks": [vars(finding) for finding in findings]}
    emit(as_json, document, lambda: columns(["", "check", ""], rows))
    if not ok:
        raise typer.Exit(CheckFailed.exit_code)
