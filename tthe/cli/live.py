"""`watch` and `score`: tasks and labels that arrive over time."""

from pathlib import Path
from typing import Annotated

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
from tthe.util.formatting import percent


def watch(
    experiments: Annotated[
        list[Path], typer.Argument(metavar="EXP", help="Experiments' files or folders.")
    ],
    port: Port = 3000,
    ui: Annotated[bool, typer.Option(help="Also serve the Dagster UI, on loopback.")] = True,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Answer the tasks that arrive in the inbox, evolve on them, and score late labels."""
    settings = [experiment_from(path, overrides) for path in experiments]
    home, url = shared_home(settings), f"http://127.0.0.1:{port}" if ui else None
    for mark in (home.start_mark(experiment.name) for experiment in settings):
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.touch()
    from tthe.pipelines.ui import serve
    from tthe.pipelines.watch import prepare_watch

    prepare_watch(settings, home, progress)
    folders = [{"name": s.name, "inbox": str(s.inbox), "outbox": str(s.outbox)} for s in settings]
    lines = [f"Drop task files in {s.inbox}. Answers appear in {s.outbox}." for s in settings]
    lines += [f"Dagster is starting at {url}"] * ui
    emit(as_json, {"url": url, "experiments": folders}, lambda: "\n".join(lines))
    serve(home, port if ui else None, [experiment.name for experiment in settings])


def score(experiment: ExperimentFile, overrides: Overrides = None, as_json: AsJson = False) -> None:
    """Score the recorded answers against today's labels. No harness runs and no commit changes."""
    from tthe.home import Home
    from tthe.pipelines.rescore import rescore
    from tthe.report.terminal import after_run

    settings = experiment_from(experiment, overrides)
    batches, summary = rescore(settings, progress)
    document, text = after_run(Home.of(settings), settings, str(experiment), overrides or ())
    if summary.served_score is not None:
        served = f"The answers in the outbox scored {percent(summary.served_score)}."
        document["notes"], text = [*document["notes"], served], f"{text}\n\n{served}"
    emit(as_json, {**document, "scored_again": batches}, lambda: text)
