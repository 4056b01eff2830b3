"""`init` and `doctor`."""

from pathlib import Path
from typing import Annotated

import typer

from tthe.cli.common import AsJson, Overrides, columns, emit, progress
from tthe.errors import CheckFailed

MARKS = {True: "ok", False: "FAILED", None: "skipped"}


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    domain: Annotated[
        str, typer.Option(help="sql, datascience, programming, repository, tools.")
    ] = "sql",
    as_json: AsJson = False,
) -> None:
    """Write a runnable DIR/experiment.toml with sample tasks and an editable seed harness."""
    from tthe.scaffold import write_example

    path = write_example(folder, domain)
    emit(as_json, {"experiment": str(path)}, lambda: f"Wrote {path}. Next: tthe run {path}")


def doctor(
    experiment: Annotated[Path | None, typer.Argument(metavar="[EXP]")] = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Check the sandbox with a canary. With EXP, also its domain, its key and its endpoint."""
    from tthe.doctor import examine

    findings = examine(experiment, overrides or (), progress)
    ok = all(finding.passed is not False for finding in findings)
    rows = ([MARKS[f.passed], f.name, f.detail] for f in findings)
    document = {"ok": ok, "checks": [vars(finding) for finding in findings]}
    emit(as_json, document, lambda: columns(["", "check", ""], rows))
    if not ok:
        raise typer.Exit(CheckFailed.exit_code)
