"""`run` and `ui`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tthe.cli.common import (
    AsJson,
    ExperimentFile,
    Overrides,
    Port,
    emit,
    experiment_from,
    progress,
    shared_home,
)
from tthe.errors import BadInput
from tthe.util.formatting import columns, money

if TYPE_CHECKING:
    from tthe.experiment import Experiment
    from tthe.runs.session import Session
    from tthe.tasks.types import Task


def run(
    experiment: ExperimentFile,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only estimate the cost.")] = False,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Run or resume an experiment's stream."""
    settings = experiment_from(experiment, overrides)
    if dry_run:
        _estimate(settings, as_json)
        return
    from tthe.home import Home
    from tthe.pipelines import run as pipeline

    home = Home.of(settings)
    pipeline.run(settings, home, progress, before_spending=show_forecast)
    from tthe.report.terminal import after_run

    document, text = after_run(home, settings, str(experiment), overrides or ())
    emit(as_json, document, lambda: text)


def ui(
    experiments: Annotated[
        list[Path] | None, typer.Argument(metavar="EXP", help="Experiments' files or folders.")
    ] = None,
    port: Port = 3000,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Open Dagster on loopback. Each EXP is registered without being run."""
    if overrides and not experiments:
        raise BadInput("--set changes an experiment, so name one: tthe ui EXP.")
    settings = [experiment_from(path, overrides) for path in experiments or ()]
    from tthe.pipelines.ui import register_partitions, serve

    home, url = shared_home(settings), f"http://127.0.0.1:{port}"
    names = register_partitions(settings, home)
    emit(as_json, {"url": url, "experiments": names}, lambda: f"Dagster is starting at {url}")
    serve(home, port)


def show_forecast(session: "Session", tasks: Sequence["Task"]) -> None:
    from tthe.evolution.estimate import estimate
    from tthe.runs.forecast import forecast

    session.notify(str(forecast(session, estimate(session, tasks))))


def _estimate(settings: "Experiment", as_json: bool) -> None:
    from tthe.domains.loading import load_tasks
    from tthe.evolution.estimate import estimate
    from tthe.models.prices import Prices
    from tthe.runs.forecast import forecast, usage_of
    from tthe.runs.session import open_session

    with open_session(settings, notify=progress) as session:
        needs = estimate(session, load_tasks(session.domain))
        expected = forecast(session, needs)
    prices, calls = Prices(settings), sum(need.calls for need in needs.values())
    rows = [
        [role, f"{needs[role].calls:,}", f"{usage.tokens:,}", money(prices.dollars([usage]))]
        for role, usage in ((role, usage_of(role, need)) for role, need in needs.items())
    ]
    rows.append(["all", f"{calls:,}", f"{expected.tokens:,}", money(expected.dollars)])
    document = {
        **vars(expected),
        "calls": calls,
        "ends_early": expected.shortfall is not None,
        "roles": {role: need.model_dump() for role, need in needs.items()},
    }
    table = columns(["role", "calls", "tokens", "dollars"], rows)
    emit(as_json, document, lambda: f"{table}\n\n{expected}")
