"""`predictions`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from tthe.cli.common import AsJson, ExperimentFile, Overrides, emit, experiment_from, progress
from tthe.errors import BadInput


def predictions(
    experiment: ExperimentFile,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Written as JSON Lines.")],
    of: Annotated[
        Literal["seed", "prequential", "transductive", "adjudicated"] | None,
        typer.Option(help="Which of the run's answers. Default: prequential."),
    ] = None,
    harness: Annotated[
        Path | None, typer.Option(help="This harness's answers instead, as `solve` gets them.")
    ] = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Write a repository experiment's patches in SWE-bench's format for predictions."""
    from tthe.domains.repository.predictions import of_harness, of_run, write_predictions

    settings = experiment_from(experiment, overrides)
    if settings.domain != "repository":
        raise BadInput(f"Only the repository domain has predictions, not `{settings.domain}`.")
    if of and harness:
        raise BadInput("Give either --of or --harness.")
    if out.resolve() in (experiment.resolve(), settings.tasks.path, harness and harness.resolve()):
        raise BadInput(f"{out} is one of the experiment's own files. Name another.")
    kind = harness.stem if harness else of or "prequential"
    solves = (
        of_harness(settings, harness, progress) if harness else of_run(settings, kind, progress)
    )
    system = f"{settings.name}-{kind}"
    write_predictions(out, [(solve.task_id, solve.answer) for solve in solves], system)
    document = {"path": str(out), "system": system, "predictions": len(solves)}
    emit(as_json, document, lambda: f"Wrote {len(solves)} predictions of {system} to {out}.")
