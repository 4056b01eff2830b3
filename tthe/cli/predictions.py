"""`predictions`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tthe.cli.common import (
    AsJson,
    ExperimentFile,
    Overrides,
    emit,
    experiment_from,
    progress,
    refuse_own_files,
)
from tthe.cli.outputs import Force, OutputFile
from tthe.errors import BadInput

if TYPE_CHECKING:
    from tthe.experiment import Experiment
    from tthe.runs.rows import Solve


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
    force: Force = False,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Write a repository experiment's patches in SWE-bench's format for predictions."""
    from tthe.domains.repository.predictions import predictions_text

    settings = experiment_from(experiment, overrides)
    if settings.domain != "repository":
        raise BadInput(f"Only the repository domain has predictions, not `{settings.domain}`.")
    if of and harness:
        raise BadInput("Give either --of or --harness.")
    refuse_own_files(settings, experiment, [out], also=harness)
    target = OutputFile(out, force)
    kind = harness.stem if harness else of or "prequential"
    solves = _of_harness(settings, harness) if harness else _of_run(settings, kind)
    system = f"{settings.name}-{kind}"
    target.write(predictions_text([(solve.task_id, solve.answer) for solve in solves], system))
    document = {"path": str(out), "system": system, "predictions": len(solves)}
    emit(as_json, document, lambda: f"Wrote {len(solves)} predictions of {system} to {out}.")


def _of_run(experiment: "Experiment", kind: str) -> list["Solve"]:
    from tthe.home import Home
    from tthe.runs.history import current_links
    from tthe.runs.registration import read_stream
    from tthe.scoring.answers import recorded_answers
    from tthe.store.store import Store

    store, name = Store(Home.of(experiment).store), experiment.name
    chain = current_links(store, name)
    if not chain:
        raise BadInput(f"`{name}` has committed no batch yet. Resume it with `tthe run`.")
    if len(chain) < (batches := len(read_stream(store, name))):
        progress(f"Only {len(chain)} of {batches} batches are committed. The rest are left out.")
    answers = (answer for link in chain for answer in recorded_answers(link, kind == "seed"))
    return [solve for of, _, solve in answers if of == kind]


def _of_harness(experiment: "Experiment", harness: Path) -> list["Solve"]:
    """Solves that are already recorded cost nothing."""
    from tthe.domains.loading import load_tasks
    from tthe.evolution.observe import run_harness
    from tthe.harness.stored import put_harness
    from tthe.runs.session import open_session
    from tthe.serving.exported import read_harness
    from tthe.util.concurrency import gather

    with open_session(experiment, notify=progress, data_from=harness) as session:
        key = put_harness(session.store, read_harness(experiment, harness))
        tasks = load_tasks(session.domain)
        session.prepare(tasks)
        return gather(lambda task: run_harness(session, key, task), tasks)
