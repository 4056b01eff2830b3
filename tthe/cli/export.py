"""`export`."""

import json
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tthe.cli.common import (
    VERSION,
    AsJson,
    Overrides,
    Stored,
    emit,
    progress,
    refuse_own_files,
    stored_experiment,
)
from tthe.cli.outputs import Force, OutputFile, write_folder
from tthe.errors import BadInput

if TYPE_CHECKING:
    from tthe.runs.history import History

PATCHES = (".patch", ".diff")


def export(
    experiment: Stored,
    out: Annotated[
        Path | None, typer.Option(help="A folder, a .py file or a .patch. Default: print it.")
    ] = None,
    version: Annotated[str | None, typer.Option(help=f"Another harness: {VERSION}")] = None,
    standalone: Annotated[
        bool, typer.Option("--standalone", help="A folder that runs without tthe (text, sql).")
    ] = False,
    answers: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the run's answers.")
    ] = None,
    system: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Only seed, prequential, transductive or adjudicated."),
    ] = None,
    force: Force = False,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Write out the harness in service, or the run's answers."""
    from tthe.harness.stored import get_harness
    from tthe.runs.history import history
    from tthe.serving import exported
    from tthe.serving.decisions import find_version
    from tthe.serving.patches import patch
    from tthe.store.store import Store

    settings, home = stored_experiment(experiment, overrides)
    refuse_own_files(settings, Path(experiment), [out, answers])
    if system and not answers:
        raise BadInput("--system chooses among answers, so it needs --answers FILE.")
    form = _form(out, bool(settings.agent), standalone)
    store = Store(home.store)
    past = history(store, settings.name)
    chosen = find_version(past, version) if version else past.in_service
    harness = get_harness(store, chosen.harness)
    comments = exported.provenance(settings, past, chosen)
    source = (
        patch(get_harness(store, past.releases[0].harness).files, harness.files)
        if form == "patch" or settings.agent
        else exported.as_one_file(harness, comments)
    )
    document: dict[str, object] = {"harness": chosen.harness, "source": source}
    lines = []
    rows = _answer_lines(past, system) if answers else []
    sheet = answers and OutputFile(answers, force, "".join(rows).encode().startswith)
    if out:
        if form == "folder":
            files = exported.as_folder(settings, harness, comments)
            if standalone and not settings.agent:
                from tthe.serving.standalone import standalone_files

                files |= standalone_files(settings, harness)
            write_folder(out, files, force)
            if settings.agent:
                _keep_modes(settings.agent.path, out, files)
        else:
            OutputFile(out, force, exported.is_unedited_export).write(source)
        document["path"] = str(out)
        lines.append(f"Wrote harness {chosen.harness[:12]} to {out}.")
        lines += ["It is the seed, so the patch is empty."] * (form == "patch" and not source)
    if sheet:
        sheet.write("".join(rows))
        document |= {"answers_path": str(answers), "answers": len(rows)}
        lines.append(f"Wrote {len(rows)} answers to {answers}.")
    if past.waiting and not version and (out or not answers):
        progress(f"{past.waiting.harness[:12]} is newer, and waits for `tthe approve`.")
    if form == "patch" and not (lines or as_json or sys.stdout.isatty()):
        sys.stdout.write(source)  # `emit` would drop its carriage returns.
    else:
        emit(as_json, document, lambda: "\n".join(lines) or source.removesuffix("\n"))


def _keep_modes(source: Path, out: Path, names: Iterable[str]) -> None:
    """A script stays executable, and a private file private."""
    for name in names:
        with suppress(OSError):  # Evolution added the file, or this disk has no modes.
            shutil.copymode(source / name, out / name)


def _form(out: Path | None, is_agent: bool, standalone: bool) -> str:
    """`file`, `folder` or `patch`."""
    if standalone and (out is None or out.suffix in (".py", *PATCHES)):
        raise BadInput("--standalone writes a folder. Name one with --out.")
    if out is None or out.suffix in PATCHES:
        return "patch" if out or is_agent else "file"
    if is_agent and out.suffix == ".py":
        raise BadInput("An agent is a folder. Give --out a folder, or a file that ends in .patch.")
    is_folder = is_agent or standalone or out.is_dir() or not (out.suffix or out.exists())
    return "folder" if is_folder else "file"


def _answer_lines(past: "History", systems: list[str] | None) -> list[str]:
    from tthe.scoring.answers import answer_rows
    from tthe.scoring.tables import HEADLINE

    for unknown in set(systems or ()).difference(HEADLINE):
        raise BadInput(f"--system {unknown}: use one of {', '.join(HEADLINE)}.")
    rows = [json.dumps(row) + "\n" for row in answer_rows(past.chain, systems or HEADLINE)]
    if not rows:
        why = "The agentic judge rules on no answers." if past.chain else "No batch is committed."
        raise BadInput(f"There are no such answers. {why}")
    return rows
