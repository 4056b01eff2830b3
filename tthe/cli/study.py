"""`study` and `slice`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from tthe.cli.common import (
    AsJson,
    ExperimentFile,
    Overrides,
    emit,
    experiment_from,
    progress,
)
from tthe.cli.outputs import Force, OutputFile
from tthe.errors import BadInput
from tthe.util.formatting import columns, percent

if TYPE_CHECKING:
    from tthe.scoring.slices import Slice
    from tthe.study.design import Design

AXIS = "KEY=A,B"
CONTROLS = (
    "Any of vote-tokens, judge-tokens, vote-executions, judge-executions (the default is these"
    " four), teacher and examples; or none."
)


def study(
    experiment: ExperimentFile,
    seeds: Annotated[int | None, typer.Option(help="Runs of each arm. Default: 3.")] = None,
    controls: Annotated[list[str] | None, typer.Option(metavar="A,B", help=CONTROLS)] = None,
    grid: Annotated[
        list[str] | None, typer.Option(metavar=AXIS, help="An arm for each combination.")
    ] = None,
    ablate: Annotated[
        list[str] | None, typer.Option(metavar=AXIS, help="An arm for each value, on its own.")
    ] = None,
    held_out: Annotated[
        float | None, typer.Option(metavar="SHARE", help="Keep tasks for the final harness: 0.3.")
    ] = None,
    transfer: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Run the final harness on this model too.")
    ] = None,
    register: Annotated[
        bool, typer.Option("--register", help="Run nothing; leave it to a backfill in `tthe ui`.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only estimate the cost.")] = False,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Did evolution help? Run it over several seeds, against controls of equal cost."""
    from tthe.home import Home
    from tthe.pipelines.study import register_study, run_study
    from tthe.study.design import design

    flags = {
        "seeds": seeds,
        "controls": None if controls is None else _listed(controls),
        "grid": grid,
        "ablate": ablate,
        "held_out": held_out,
        "transfer": None if transfer is None else {"name": transfer},
    }
    given = {key: value for key, value in flags.items() if value is not None}
    planned = design(lambda more: experiment_from(experiment, [*(overrides or ()), *more]), given)
    if dry_run:
        _estimate(planned, as_json)
    elif register:
        register_study(planned, Home.of(planned.base), progress)
        names = planned.plan.experiments
        advice = "Start `tthe ui`, and backfill the job `study` over these experiments:"
        document = {"study": planned.plan.name, "job": "study", "experiments": names}
        emit(as_json, document, lambda: "\n  ".join([advice, *names]))
    else:
        from tthe.report.summary import study_text

        result = run_study(planned, Home.of(planned.base), progress)
        emit(as_json, result.model_dump(), lambda: study_text(result))


def _listed(values: list[str]) -> list[str]:
    names = [name.strip() for value in values for name in value.split(",")]
    return [] if names == ["none"] else names


def _estimate(planned: "Design", as_json: bool) -> None:
    from tthe.study.estimate import estimate_study

    needs, budget = estimate_study(planned, progress), planned.base.budget.tokens
    document: dict[str, Any] = {"tokens": sum(needs.values()), "budget": budget, "parts": needs}
    rows = [[part, f"{tokens:,}"] for part, tokens in {**needs, "all": document["tokens"]}.items()]
    note = f"A rough estimate for a cold cache. Budget for the whole study: {budget:,} tokens."
    emit(as_json, document, lambda: f"{columns(['part', 'tokens'], rows)}\n\n{note}")


def slice(
    experiment: ExperimentFile,
    out: Annotated[Path, typer.Option(help="The ids file to write.")],
    by: Annotated[
        Literal["failures", "length", "patch"],
        typer.Option(help="Repeated seed failures, the reference's length, or its changed lines."),
    ] = "failures",
    size: Annotated[int | None, typer.Option(min=1, help="Keep this many, the hardest.")] = None,
    draws: Annotated[int, typer.Option(min=1, max=100, help="How often the seed must fail.")] = 3,
    group_gold: Annotated[
        bool, typer.Option("--group-gold", help="Group the tasks that share a gold answer.")
    ] = False,
    force: Force = False,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Write the ids of hard tasks, for `tasks.ids`. This reads gold."""
    from tthe.domains.loading import load_tasks
    from tthe.runs.session import open_session
    from tthe.scoring.slices import hard_slice

    if by != "failures" and size is None:
        raise BadInput(f"A slice by {by} needs --size.")
    target = OutputFile(out, force)
    with open_session(experiment_from(experiment, overrides), notify=progress) as session:
        found = hard_slice(session, load_tasks(session.domain), by, size, draws, group_gold)
    target.write(json.dumps(found.ids) + "\n")
    emit(as_json, {**found.model_dump(), "out": str(out)}, lambda: _slice_text(found, out, size))


def _slice_text(found: "Slice", out: Path, size: int | None) -> str:
    lines = [f"Wrote {found.tasks} of {found.labelled} labelled tasks to {out}."]
    if size and found.tasks < size:
        lines.append(
            f"That is short of {size}: {found.eligible} met the rule, and groups stay whole."
        )
    if fresh := found.seed_score:
        lines.append(
            f"The seed harness scores {percent(fresh.mean)} on a fresh draw (90% interval "
            f"{percent(fresh.low)} to {percent(fresh.high)}). The draws that chose the slice "
            f"scored {percent(found.selection_score)}, which is low by construction."
        )
    return "\n".join(lines)
