"""`compare` and `label`: whether to ship a harness, with no labels or with a few."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tthe.cli.common import AsJson, Overrides, Stored, emit, progress
from tthe.cli.inspect import HARNESS, Run, subject_of
from tthe.cli.outputs import Force, OutputFile
from tthe.errors import BadInput
from tthe.util.formatting import counted

if TYPE_CHECKING:
    from tthe.comparison.advice import Assessment
    from tthe.comparison.pairs import Comparison
    from tthe.report.subject import Subject

Before = Annotated[
    str, typer.Argument(metavar="A", help=f"The old harness: a file, a folder, {HARNESS}")
]
After = Annotated[str, typer.Argument(metavar="B", help="The new harness, named the same way.")]
Tasks = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Fresh tasks, in place of the experiment's.")
]


def compare(
    experiment: Stored,
    before: Before = "seed",
    after: After = "final",
    tasks: Tasks = None,
    ticks: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A ticked sheet from `tthe label`.")
    ] = None,
    run: Run = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Put two harnesses side by side, with no labels, and advise whether to ship."""
    from tthe.comparison.sheet import read_sheet
    from tthe.comparison.text import assessment_text
    from tthe.comparison.ticks import TICKS, assess_with_ticks
    from tthe.report.next_step import next_step
    from tthe.runs.arrivals import append
    from tthe.runs.history import history

    if ticks and not ticks.is_file():
        raise BadInput(f"--ticks {ticks} is not a file.")
    subject = _subject(experiment, run, overrides)
    comparison = _compared(subject, before, after, tasks)
    if ticks:
        ticked = read_sheet(ticks, comparison.pairs)
        append(subject.store, subject.name, TICKS, ticked)
        progress(f"Recorded {counted(len(ticked), 'tick')}.")
    found = assess_with_ticks(subject.store, comparison, subject.experiment)
    past = history(subject.store, subject.name)
    step = next_step(found, past, _named(before, after)).on(subject.wanted)
    document = {**found.model_dump(), "next": step.model_dump()}
    emit(as_json, document, lambda: f"{assessment_text(found)}\n{step}")


def label(
    experiment: Stored,
    before: Before = "seed",
    after: After = "final",
    count: Annotated[int, typer.Option(min=1, help="How many tasks to pick, at most.")] = 30,
    out: Annotated[Path, typer.Option(metavar="FILE", help="An .xlsx or a .csv file.")] = Path(
        "ticks.xlsx"
    ),
    tasks: Tasks = None,
    force: Force = False,
    run: Run = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Write the tasks most worth a person's time as a blind sheet, for `compare --ticks`."""
    from tthe.comparison.correction import picked
    from tthe.comparison.sheet import SUFFIXES, sheet_bytes
    from tthe.comparison.ticks import read_ticks
    from tthe.report.next_step import tasks_option

    if out.suffix.lower() not in SUFFIXES:
        raise BadInput(f"--out {out} must end in {' or '.join(SUFFIXES)}.")
    target, subject = OutputFile(out, force), _subject(experiment, run, overrides)
    comparison = _compared(subject, before, after, tasks)
    ticked = read_ticks(subject.store, subject.name).keys()
    pairs = picked(comparison.pairs, ticked, count, subject.experiment.seed)
    if pairs:
        target.write(sheet_bytes(pairs, out.suffix))
        words = [*subject.wanted, *_named(before, after), *tasks_option(comparison.tasks_file)]
        command = ["tthe", "compare", *words, "--ticks", str(out)]
        text = (
            f"Wrote {counted(len(pairs), 'task')} to {out}. From the top down, put A, B, both or "
            f"neither in the column `better`. Then:\n  {shlex.join(command)}"
        )
    else:
        why = "Every changed answer is ticked" if comparison.changed else "No answer changed"
        text = f"{why}, so there is no sheet to write."
    document = {"tasks": [pair.task.task_id for pair in pairs], "path": str(out) if pairs else None}
    emit(as_json, document, lambda: text)


def assessed(wanted: str, overrides: Overrides, before: str, after: str) -> "Assessment":
    """What `compare` finds of two harnesses."""
    from tthe.comparison.ticks import assess_with_ticks

    subject = _subject(wanted, None, overrides)
    comparison = _compared(subject, before, after, None)
    return assess_with_ticks(subject.store, comparison, subject.experiment)


def _subject(wanted: str, run: str | None, overrides: Overrides) -> "Subject":
    subject = subject_of(wanted, run, overrides)
    return subject.narrowed(subject.sole_run()) if subject.is_study else subject


def _compared(subject: "Subject", before: str, after: str, tasks: Path | None) -> "Comparison":
    from tthe.comparison.running import compare_in_stream, with_tasks
    from tthe.runs.session import open_session

    keys = _harness(subject, before), _harness(subject, after)
    experiment = with_tasks(subject.experiment, tasks) if tasks else subject.experiment
    with open_session(experiment, subject.home, progress) as session:
        return compare_in_stream(session, *keys, str(tasks) if tasks else None)


def _harness(subject: "Subject", wanted: str) -> str:
    """A name wins over a path, so that a folder `seed` must be given as `./seed`."""
    from tthe.harness.stored import put_harness
    from tthe.report.lineage import find_harness
    from tthe.runs.history import history, links
    from tthe.serving.exported import read_harness, refuse_other_data

    store, name = subject.store, subject.name
    try:
        return find_harness(list(links(store, name)), history(store, name), wanted).harness
    except BadInput:
        if not (wanted and Path(wanted).exists()):
            raise
    harness = read_harness(subject.experiment, Path(wanted))
    refuse_other_data(subject.experiment, Path(wanted))
    return put_harness(store, harness)


def _named(before: str, after: str) -> list[str]:
    return [] if (before, after) == ("seed", "final") else [before, after]
