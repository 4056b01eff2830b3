"""`export`, `history`, `approve` and `rollback`: the harness in service."""

import json
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tthe.cli.common import (
    AsJson,
    Overrides,
    Stored,
    columns,
    emit,
    experiment_from,
    is_stored_name,
    name_of,
    progress,
    refuse_own_files,
)
from tthe.errors import BadInput

if TYPE_CHECKING:
    from tthe.runs.history import History
    from tthe.store.store import Store

WHICH = "`seed`, a batch's number or the start of a hash."
Note = Annotated[str, typer.Option(help="Why. It is recorded with the decision.")]


def _opened(wanted: str, overrides: Overrides) -> tuple[str, "Store", "History"]:
    from tthe.home import Home
    from tthe.runs import history as chain
    from tthe.store.store import Store

    name, store = name_of(wanted, overrides), Store(Home.from_environment().store)
    return name, store, chain.history(store, name)


def export(
    experiment: Stored,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: print it.")] = None,
    version: Annotated[str | None, typer.Option(help=f"Another harness: {WHICH}")] = None,
    answers: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the run's answers as an ANSWERS file."),
    ] = None,
    system: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Only seed, prequential, transductive or adjudicated."),
    ] = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Write the harness in service as one file with its provenance, or write the run's answers."""
    from tthe.runs.folders import write_whole
    from tthe.runs.registration import read_registration
    from tthe.serving import exported
    from tthe.serving.decisions import find_version

    name, store, past = _opened(experiment, overrides)
    settings = (
        read_registration(store, name).experiment
        if is_stored_name(experiment, overrides)
        else experiment_from(Path(experiment), overrides)
    )
    refuse_own_files(settings, Path(experiment), [out, answers])
    if system and not answers:
        raise BadInput("--system chooses among answers, so it needs --answers FILE.")
    chosen = find_version(past, version) if version else past.in_service
    source = exported.export(store, name, past, chosen)
    document: dict[str, object] = {"harness": chosen.harness, "source": source}
    lines = []
    if answers:
        rows = _answer_lines(past, system)
        write_whole(answers, "".join(rows))
        document |= {"answers_path": str(answers), "answers": len(rows)}
        lines.append(f"Wrote {len(rows)} answers to {answers}.")
    if out:
        write_whole(out, source)
        document["path"] = str(out)
        lines.append(f"Wrote harness {chosen.harness[:12]} to {out}.")
    if past.waiting and not version and (out or not answers):
        progress(f"{past.waiting.harness[:12]} is newer, and waits for `tthe approve`.")
    emit(as_json, document, lambda: "\n".join(lines) or source.removesuffix("\n"))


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


def history(experiment: Stored, overrides: Overrides = None, as_json: AsJson = False) -> None:
    """List the commits, approvals and rollbacks, and say which harness is in service."""
    _, _, past = _opened(experiment, overrides)
    serving, waiting = past.in_service.harness, past.waiting.harness if past.waiting else None
    document = {
        "in_service": serving,
        "waiting": waiting,
        "releases": [vars(version) for version in past.releases],
        "decisions": [decision.model_dump() for decision in past.decisions],
    }
    state = f"In service: {serving[:12]}" + (
        f"\nWaits for approval: {waiting[:12]}" if waiting else ""
    )
    emit(
        as_json, document, lambda: f"{columns(['event', 'harness', ''], _events(past))}\n\n{state}"
    )


def _events(past: "History") -> Iterator[list[str]]:
    yield ["seed", past.releases[0].harness[:12], ""]
    for batch in range(past.length + 1):
        for made in (decision for decision in past.decisions if decision.after == batch):
            yield [made.kind, made.harness[:12], f"{made.time} {made.note}"]
        for link in past.chain[batch : batch + 1]:
            yield [f"batch {batch}", link.commit.committed[:12], link.commit.reason]


def approve(
    experiment: Stored,
    version: Annotated[str | None, typer.Argument(help=f"Default: the newest. {WHICH}")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the change.")] = False,
    note: Note = "",
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Put a winner into service, in an experiment with commit = "review"."""
    from tthe.home import Home
    from tthe.runs.diffs import harness_diff
    from tthe.serving.decisions import decide, to_approve

    name, store, past = _opened(experiment, overrides)
    harness, before = to_approve(past, version).harness, past.in_service.harness
    diff = harness_diff(store, before, harness)
    if not dry_run:
        # By its hash: what is approved is what is shown, even if a newer winner lands meanwhile.
        decide(Home.from_environment(), name, "approve", harness, note)
    ending = (
        f"To put it into service: tthe approve {shlex.quote(experiment)} {harness[:12]}"
        if dry_run
        else f"{harness[:12]} is in service, in place of {before[:12]}."
    )
    document = {"harness": harness, "replaces": before, "diff": diff, "approved": not dry_run}
    emit(as_json, document, lambda: f"{diff}\n\n{ending}")


def rollback(
    experiment: Stored,
    to: Annotated[str | None, typer.Option(help=f"Default: the one before. {WHICH}")] = None,
    note: Note = "",
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Restore an earlier harness as a new commit. It serves, and the next batch starts from it."""
    from tthe.home import Home
    from tthe.serving.decisions import decide

    name = name_of(experiment, overrides)
    made = decide(Home.from_environment(), name, "rollback", to, note)
    text = f"{made.harness[:12]} is in service. Before, {made.replaces[:12]} was."
    emit(as_json, made.model_dump(), lambda: text)
