"""`history`, `approve`, `rollback` and `commit`: which harness is in service."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tthe.cli.common import VERSION, AsJson, Overrides, Stored, emit, locate, stored_experiment
from tthe.errors import TtheError
from tthe.util.formatting import columns

if TYPE_CHECKING:
    from tthe.runs.history import History
    from tthe.runs.rows import Decision

Note = Annotated[str, typer.Option(help="Why, for the history.")]


def history(experiment: Stored, overrides: Overrides = None, as_json: AsJson = False) -> None:
    """List the commits and decisions, and say which harness is in service."""
    from tthe.runs import history as chain
    from tthe.store.store import Store

    name, home = locate(experiment, overrides)
    past = chain.history(Store(home.store), name)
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
    version: Annotated[str | None, typer.Argument(help=f"Default: the newest. {VERSION}")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the comparison.")] = False,
    note: Note = "",
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Compare a winner with the harness in service, and put it in its place."""
    from tthe.runs import history as chain
    from tthe.runs.diffs import harness_diff
    from tthe.serving import decisions
    from tthe.store.store import Store

    name, home = locate(experiment, overrides)
    store = Store(home.store)
    past = chain.history(store, name)
    harness, before = decisions.to_approve(past, version).harness, past.in_service.harness
    diff = harness_diff(store, before, harness)
    comparison, shown = _compared(experiment, overrides, before, harness)
    if not dry_run:
        # By its hash: what is approved is what is shown, even if a newer winner lands meanwhile.
        decisions.approve(home, name, harness, note)
    ending = (
        f"To put it into service: tthe approve {shlex.quote(experiment)} {harness[:12]}"
        if dry_run
        else f"{harness[:12]} is in service, in place of {before[:12]}."
    )
    document = {"harness": harness, "replaces": before, "diff": diff, "approved": not dry_run}
    emit(as_json, {**document, "comparison": comparison}, lambda: f"{diff}\n\n{shown}\n\n{ending}")


def _compared(wanted: str, overrides: Overrides, before: str, after: str) -> tuple[object, str]:
    """Approving needs no key and no database, so it goes on where comparing cannot."""
    from tthe.cli.compare import assessed
    from tthe.comparison.text import assessment_text

    try:
        found = assessed(wanted, overrides, before, after)
    except TtheError as error:
        return None, f"Their answers could not be compared. {error}"
    return found.model_dump(), assessment_text(found)


def rollback(
    experiment: Stored,
    to: Annotated[str | None, typer.Option(help=f"Default: the one before. {VERSION}")] = None,
    note: Note = "",
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Restore an earlier harness. It serves, and the next batch starts from it."""
    from tthe.serving.decisions import roll_back

    name, home = locate(experiment, overrides)
    _announce(roll_back(home, name, to, note), as_json)


def commit(
    experiment: Stored,
    harness: Annotated[Path, typer.Option(help="A file or a folder, such as an edited export.")],
    note: Note = "",
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Commit a harness that you edited. It serves, and the next batch starts from it."""
    from tthe.serving.decisions import commit_edit
    from tthe.serving.exported import refuse_other_data
    from tthe.serving.sources import runnable_harness

    settings, home = stored_experiment(experiment, overrides)
    edited = runnable_harness(settings, harness)
    refuse_other_data(settings, harness)
    _announce(commit_edit(home, settings.name, edited, note), as_json)


def _announce(made: "Decision", as_json: bool) -> None:
    text = f"{made.harness[:12]} is in service. Before, {made.replaces[:12]} was."
    emit(as_json, made.model_dump(), lambda: text)
