"""What all commands share: options, output and exit codes."""

import errno
import functools
import json
import re
import signal
import sqlite3
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tthe.errors import BadInput, Outage, Stopped, TtheError

if TYPE_CHECKING:
    from tthe.experiment import Experiment

ExperimentFile = Annotated[Path, typer.Argument(metavar="EXP", help="The experiment's TOML file.")]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a setting: search.rounds=2."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
FULL_DISK = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def experiment_from(path: Path, overrides: Sequence[str] | None) -> "Experiment":
    from tthe.experiment_file import load_experiment

    return load_experiment(path, overrides or ())


def printable(text: str) -> str:
    """Text from a task or a model must not drive the terminal."""
    return CONTROL.sub("", text)


def progress(message: str) -> None:
    sys.stderr.write(printable(message) + "\n")


def emit(as_json: bool, document: Any, text: Callable[[], str]) -> None:
    typer.echo(json.dumps(document, indent=1) if as_json else printable(text()))


def percent(score: float | None) -> str:
    return "-" if score is None else f"{score:.1%}"


def columns(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    cells = [list(heading), *([" ".join(str(cell).split()) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def reporting(command: Callable[..., None]) -> Callable[..., None]:
    """Ends a command that fails with its message and exit code, and no traceback."""

    @functools.wraps(command)
    def guarded(**options: Any) -> None:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            command(**options)
        except (Exception, KeyboardInterrupt) as raised:
            if (error := _named(raised)) is None:
                raise
            resume = " Run the same command to resume." * isinstance(error, Stopped)
            progress(f"tthe: {error}{resume}")
            if options.get("as_json"):
                typer.echo(json.dumps({"error": str(error), "exit_code": error.exit_code}))
            raise typer.Exit(error.exit_code) from None

    return guarded


def _named(error: BaseException | None) -> TtheError | None:
    """Dagster and SQLAlchemy wrap what went wrong, so the causes are searched too."""
    while error is not None and not isinstance(error, typer.Exit):
        if isinstance(error, TtheError):
            return error
        if "Interrupt" in type(error).__name__:
            return Stopped("Interrupted.")
        if isinstance(error, OSError) and error.errno in FULL_DISK:
            return Outage("The disk is full.")
        if isinstance(error, sqlite3.OperationalError):
            return Outage(f"Cannot write the run's history: {error}.")
        if isinstance(error, OSError) and error.filename:
            return BadInput(f"{error.filename}: {error.strerror}.")
        error = error.__cause__
    return None
