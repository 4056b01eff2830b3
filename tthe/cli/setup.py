"""`init` and `doctor`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from tthe.cli.common import AsJson, Overrides, columns, emit, progress
from tthe.errors import BadInput, CheckFailed

MARKS = {True: "ok", False: "FAILED", None: "skipped"}


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to write it in.")],
    domain: Annotated[
        str, typer.Option(help="sql, datascience, programming, repository, tools.")
    ] = "sql",
    tasks: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your tasks: CSV, xlsx, JSON, Parquet.")
    ] = None,
    database: Annotated[
        str | None,
        typer.Option(
            "--database",
            "--databases",
            help="A SQLite or DuckDB file, a folder or a PostgreSQL URL.",
        ),
    ] = None,
    model: Annotated[str | None, typer.Option(help="The model's name.")] = None,
    provider: Annotated[
        str | None, typer.Option(help="anthropic, or openai for any compatible server.")
    ] = None,
    base_url: Annotated[str | None, typer.Option(help="The endpoint's address.")] = None,
    api_key_env: Annotated[str | None, typer.Option(help="The variable with the key.")] = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Write a runnable DIR/experiment.toml and an editable seed harness.

    Without --tasks and --database it has sample tasks. --set writes further settings into it.
    """
    from tthe.cli.scaffold import write_example, write_own

    if provider == "openai" and not model:
        raise BadInput("--provider openai needs --model: the name that the server knows it by.")
    if api_key_env and not api_key_env.isidentifier():
        raise BadInput("--api-key-env takes the name of a variable, not the key itself.")
    given = {"name": model, "provider": provider, "base_url": base_url, "api_key_env": api_key_env}
    settings = [f"model.{key}={value}" for key, value in given.items() if value]
    settings += overrides or ()
    if tasks or database:
        path, found = write_own(folder, domain, tasks, database, settings)
    else:
        path, found = write_example(folder, domain, settings), "It has sample tasks."
    step = f"tthe {'watch' if database and not tasks else 'run'} {shlex.quote(str(path))}"
    document = {"experiment": str(path), "tasks": found}
    emit(as_json, document, lambda: f"Wrote {path}. {found}\nNext: {step}")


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
