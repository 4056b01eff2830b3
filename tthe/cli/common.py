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
from typer.core import TyperGroup

from tthe.errors import BadInput, Outage, Stopped, TtheError

if TYPE_CHECKING:
    from tthe.experiment import Experiment
    from tthe.home import Home

ExperimentFile = Annotated[
    Path, typer.Argument(metavar="EXP", help="The experiment's TOML file, or its folder.")
]
Stored = Annotated[
    str,
    typer.Argument(
        metavar="EXP", help="The experiment's file or folder, or its name in the store."
    ),
]
Port = Annotated[int, typer.Option(min=1, max=65535, help="The Dagster UI's port.")]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a setting: search.rounds=2."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]

VERSION = "`seed`, a batch's number or the start of a hash."
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
FULL_DISK = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def experiment_from(path: Path, overrides: Sequence[str] | None) -> "Experiment":
    from tthe.experiment_file import load_experiment

    return load_experiment(path, overrides or ())


def _file_of(experiment: Path) -> Path:
    return experiment / "experiment.toml" if experiment.is_dir() else experiment


def is_stored_name(wanted: str, overrides: Overrides) -> bool:
    """A file wins over a name. The demo and a study's runs have only a name."""
    from tthe.home import Home
    from tthe.store.files import Files

    if overrides or _file_of(Path(wanted)).is_file():
        return False
    return wanted in Files(Home.from_environment().store).names("experiments")


def locate(wanted: str, overrides: Overrides) -> tuple[str, "Home"]:
    """The name and the home of an experiment that is given by its file, its folder or its name."""
    from tthe.home import Home

    if is_stored_name(wanted, overrides):
        return wanted, Home.from_environment()
    experiment = experiment_from(Path(wanted), overrides)
    return experiment.name, Home.of(experiment)


def stored_experiment(wanted: str, overrides: Overrides) -> tuple["Experiment", "Home"]:
    """As `locate`, with the settings: the file's, or else the stored ones."""
    from tthe.home import Home
    from tthe.runs.registration import read_registration
    from tthe.store.store import Store

    if is_stored_name(wanted, overrides):
        home = Home.from_environment()
        return read_registration(Store(home.store), wanted).experiment, home
    experiment = experiment_from(Path(wanted), overrides)
    return experiment, Home.of(experiment)


def shared_home(experiments: Sequence["Experiment"]) -> "Home":
    from tthe.home import Home

    homes = set(map(Home.of, experiments)) or {Home.from_environment()}
    if len(homes) > 1:
        roots = " and ".join(sorted(str(home.root) for home in homes))
        raise BadInput(f"These experiments have different homes, {roots}. Take them one by one.")
    return homes.pop()


def refuse_own_files(
    settings: "Experiment", file: Path, targets: Iterable[Path | None], also: Path | None = None
) -> None:
    """A slip in an output's name must not cost the user an input, or another output."""
    tasks = settings.tasks
    inputs = [_file_of(file), settings.folder / "experiment.toml", settings.harness, also]
    inputs += [settings.rules, settings.agent.path if settings.agent else None]
    own = [*inputs, tasks.path, tasks.ids, tasks.labels, tasks.databases]
    taken = [Path(path).resolve() for path in own if path]
    for target in filter(None, targets):
        if target.resolve() in taken:
            raise BadInput(f"{target} is one of the experiment's own files. Name another.")
        taken.append(target.resolve())


def printable(text: str) -> str:
    """Text from a task or a model must not drive the terminal."""
    return CONTROL.sub("", text)


def progress(message: str) -> None:
    sys.stderr.write(printable(message) + "\n")


def emit(as_json: bool, document: Any, text: Callable[[], str]) -> None:
    typer.echo(json.dumps(document, indent=1) if as_json else printable(text()))


def _emit_error(message: str, exit_code: int) -> None:
    typer.echo(json.dumps({"error": message, "exit_code": exit_code}))


class Commands(TyperGroup):
    """With --json, a command line that cannot be parsed gives a document too."""

    def invoke(self, ctx: Any) -> Any:
        as_json = "--json" in ctx.args
        try:
            return super().invoke(ctx)
        except typer.TyperException as error:
            if as_json:
                _emit_error(error.format_message(), error.exit_code)
            raise


class _Interrupt(KeyboardInterrupt):
    """A plain one that passes through an import's `exec` costs the process its exit code."""


def _interrupt(*_: object) -> None:
    raise _Interrupt


def reporting(command: Callable[..., None]) -> Callable[..., None]:
    """Ends a command that fails with its message and exit code, and no traceback."""

    @functools.wraps(command)
    def guarded(**options: Any) -> None:
        signal.signal(signal.SIGTERM, _interrupt)
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, _interrupt)
        try:
            command(**options)
        except (Exception, KeyboardInterrupt) as raised:
            if (error := _named(raised)) is None:
                raise
            resume = " Run the same command to resume." * isinstance(error, Stopped)
            progress(f"tthe: {error}{resume}")
            if options.get("as_json"):
                _emit_error(str(error), error.exit_code)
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
