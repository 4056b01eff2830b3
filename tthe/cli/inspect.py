"""`report`, `show` and `diff`. They read the store alone: no key, sandbox or task file."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tthe.cli.common import AsJson, Overrides, Stored, emit, printable, progress
from tthe.cli.outputs import Force, OutputFile
from tthe.errors import BadInput

if TYPE_CHECKING:
    from tthe.report.subject import Subject

Run = Annotated[str | None, typer.Option(metavar="NAME", help="One run of a study: seed0.")]
HARNESS = "seed, final, service, a batch's number, BATCH/CANDIDATE or the start of a hash."
DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def subject_of(wanted: str, run: str | None, overrides: Overrides) -> "Subject":
    from tthe.report.subject import find_subject

    return find_subject(wanted, overrides or ()).narrowed(run)


def _snapshot(wanted: str, run: str | None, overrides: Overrides) -> "Subject":
    """These commands show one moment, so a bucket need list nothing twice."""
    subject = subject_of(wanted, run, overrides)
    folders = (f"experiment{mark}{name}" for name in subject.runs for mark in ("=", "s/"))
    subject.store.files.own(*folders)
    return subject


def report(
    experiment: Stored,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: <name>-report.html.")
    ] = None,
    run: Run = None,
    share: Annotated[
        bool,
        typer.Option(
            "--share", "--no-traces", help="Only figures: no task, label, answer, row or code."
        ),
    ] = False,
    force: Force = False,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Write one HTML file about a run or a study. It opens offline."""
    from tthe.report.html import build_report, is_report

    subject = _snapshot(experiment, run, overrides)
    out = out or Path(f"{subject.name}-report.html")
    target = OutputFile(out, force, is_report)
    built = build_report(subject, share)
    target.write(built.html)
    for warning in built.warnings:
        progress(warning)
    size = out.stat().st_size
    document = {
        "path": str(out),
        "bytes": size,
        "runs": subject.runs,
        "conclusion": built.conclusion.model_dump(),
        "warnings": built.warnings,
    }
    emit(
        as_json,
        document,
        lambda: f"{built.conclusion.headline}\nWrote {out} ({size / 1e6:.1f} MB).",
    )


def show(
    experiment: Stored,
    batch: Annotated[
        int | None, typer.Option(min=0, help="A batch's candidates and rulings.")
    ] = None,
    candidate: Annotated[
        str | None,
        typer.Option(help=f"A card and source. With --batch or --task, a name; else {HARNESS}"),
    ] = None,
    task: Annotated[
        str | None, typer.Option(metavar="ID", help="A trace: --candidate's, or the winner's.")
    ] = None,
    run: Run = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Print an experiment or a study, a batch, a candidate, or a task's trace."""
    from tthe.report import terminal

    subject = _snapshot(experiment, run, overrides)
    if task is not None:
        document, text = terminal.show_task(subject, task, batch, candidate)
    elif candidate is not None:
        document, text = terminal.show_candidate(subject, batch, candidate)
    elif batch is not None:
        document, text = terminal.show_batch(subject, batch)
    else:
        document, text = (terminal.show_study if subject.is_study else terminal.show_run)(subject)
    emit(as_json, document, lambda: text)


def diff(
    experiment: Stored,
    first: Annotated[str | None, typer.Argument(metavar="A", help=HARNESS)] = None,
    second: Annotated[str | None, typer.Argument(metavar="B", help="The same.")] = None,
    run: Run = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Compare harnesses: the seed with the final one, A with what it came from, or A with B."""
    from tthe.report.lineage import find_harness
    from tthe.runs.diffs import harness_diff
    from tthe.runs.history import history, links

    subject = _snapshot(experiment, run, overrides)
    store, name = subject.store, subject.sole_run()
    chain, past = list(links(store, name)), history(store, name)
    wanted = ["seed", "final"] if first is None else [first] if second is None else [first, second]
    named = [find_harness(chain, past, item) for item in wanted]
    before, after = named[0].harness if named[1:] else named[0].before, named[-1].harness
    if before is None:
        raise BadInput(f"`{first}` has no parent here. Name a second harness to compare it with.")
    text = harness_diff(store, before, after)
    if as_json or not text:
        same = f"No line differs between {before[:12]} and {after[:12]}."
        emit(as_json, {"before": before, "after": after, "diff": text}, lambda: same)
        return
    for line in printable(text).split("\n"):
        typer.secho(line, fg=DIFF_COLOURS.get(line[:1]))
