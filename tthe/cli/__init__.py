"""The command line. Commands import what they need when they run, so that `--help` is quick."""

from typing import Annotated

import typer

from tthe import __version__
from tthe.cli import (
    answers,
    audit,
    compare,
    demo,
    export,
    init,
    inspect,
    live,
    predictions,
    run,
    setup,
    ship,
    study,
    worker,
)
from tthe.cli.common import Commands, reporting
from tthe.util.interpreter import favour_waiting_threads

COMMANDS = (
    demo.demo,
    init.init,
    run.run,
    run.ui,
    answers.solve,
    answers.grade,
    answers.select,
    study.study,
    study.slice,
    worker.worker,
    inspect.report,
    inspect.show,
    inspect.diff,
    compare.compare,
    compare.label,
    predictions.predictions,
    live.watch,
    live.score,
    export.export,
    ship.history,
    ship.approve,
    ship.rollback,
    ship.commit,
    audit.audit,
    setup.doctor,
)

app = typer.Typer(
    help="Test-Time Harness Evolution: improve an agent's harness from its own traces.",
    cls=Commands,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in COMMANDS:
    # Left to itself, the list of commands cuts a summary short instead of wrapping it.
    summary = (command.__doc__ or "").partition("\n")[0]
    app.command(short_help=summary)(reporting(command))


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"tthe {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    favour_waiting_threads()
    app()
