"""`run`, `demo` and `ui`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tthe.cli.common import (
    AsJson,
    ExperimentFile,
    Overrides,
    Port,
    columns,
    emit,
    experiment_from,
    percent,
    progress,
)
from tthe.errors import BadInput

if TYPE_CHECKING:
    from tthe.experiment import Experiment
    from tthe.scoring.summary import Summary

DEMO = Path(__file__).parents[1] / "domains" / "sql" / "example"
RECORDING = Path(__file__).parents[1] / "demo" / "recording.jsonl"
RECORDED = (
    "The replies in this demo are recorded and model-written. Everything else runs for real: "
    "the sandbox, the database, the gates, the judge's sums and the scoring. "
    "To see it all: tthe report demo --out demo.html"
)
MEANINGS = {
    "seed": "the harness that the experiment started from",
    "prequential": "each batch's incoming harness, which never saw it: the headline",
    "transductive": "the harness committed on each batch: the paper's figure",
    "adjudicated": "the best-ruled answer to each task",
}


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
    else:
        _run(settings, as_json)


def demo(
    live: Annotated[bool, typer.Option("--live", help="Ask a real model, with your key.")] = False,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Run the bundled experiment offline, on recorded replies."""
    replay = ["model.provider=replay", f"model.recording={RECORDING}", "model.name=recorded"]
    own = ["name=demo-live"] if live else ["name=demo", *replay]
    _run(experiment_from(DEMO, [*own, *(overrides or ())]), as_json, None if live else RECORDED)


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
    from tthe.home import Home
    from tthe.pipelines.ui import register_partitions, serve

    home, url = Home.from_environment(), f"http://127.0.0.1:{port}"
    names = register_partitions(settings, home)
    emit(as_json, {"url": url, "experiments": names}, lambda: f"Dagster is starting at {url}")
    serve(home, port)


def _run(settings: "Experiment", as_json: bool, notice: str | None = None) -> None:
    from tthe.pipelines.run import run

    if notice:
        progress(notice)
    summary = run(settings, notify=progress)
    notes = [*summary_notes(summary), *filter(None, [notice])]
    document = {**summary.model_dump(), "notes": notes}
    emit(as_json, document, lambda: "\n\n".join([summary_text(summary), *notes]))


def summary_text(summary: "Summary") -> str:
    kinds = [kind for kind, score in summary.scores.items() if score is not None]
    batches = columns(
        ["batch", "tasks", "valid", "winner", "committed", *kinds],
        (
            [
                f"{b.batch}{' (stale)' * b.stale}",
                b.tasks,
                f"{b.proposals.get('valid', 0)}/{sum(b.proposals.values())}",
                b.winner,
                b.committed[:12],
                *(percent(b.scores[kind]) for kind in kinds),
            ]
            for b in summary.batches
        ),
    )
    rows = [[kind, percent(summary.scores[kind]), MEANINGS[kind]] for kind in kinds]
    scores = columns(["score", f"on {summary.scored_tasks} tasks", ""], rows)
    tokens = ", ".join(f"{role} {count:,}" for role, count in summary.tokens.items())
    return "\n\n".join(
        [
            batches,
            scores if kinds else "No scores: no committed batch was scored against usable labels.",
            f"Tokens: {tokens or 'none'}\nCommitted harness: {summary.harness}",
        ]
    )


def summary_notes(summary: "Summary") -> list[str]:
    notes = list(summary.caveats)
    states = sum((Counter(batch.proposals) for batch in summary.batches), Counter[str]())
    if states and not states["valid"]:
        why = sum((Counter(batch.setbacks) for batch in summary.batches), Counter[str]())
        why += {"unchanged": states["unchanged"]}
        reasons = ", ".join(f"{count} {reason}" for reason, count in why.most_common())
        notes.append(f"No proposal was valid ({reasons}), so the harness did not change.")
    if failed := [str(batch.batch) for batch in summary.batches if batch.judge_failed]:
        notes.append(f"The judge failed on batch {', '.join(failed)}, where the incumbent stayed.")
    if summary.broken_gold:
        broken = [f"{task} ({why})" for task, why in summary.broken_gold.items()]
        more = f" and {len(broken) - 10} more" * (len(broken) > 10)
        notes.append(f"Left out of every score for broken gold: {', '.join(broken[:10])}{more}.")
    return notes


def _estimate(settings: "Experiment", as_json: bool) -> None:
    from tthe.domains.loading import load_tasks
    from tthe.evolution.estimate import estimate
    from tthe.models.budget import dollars
    from tthe.models.types import Usage
    from tthe.runs.session import open_session

    with open_session(settings, notify=progress) as session:
        needs = estimate(session, load_tasks(session.domain))
    usages = [Usage(key="", role=r, **n.model_dump(exclude={"calls"})) for r, n in needs.items()]
    calls, tokens = sum(n.calls for n in needs.values()), sum(u.tokens for u in usages)
    cost = dollars(usages, settings.budget.prices) if settings.budget.prices else None
    document = {"calls": calls, "tokens": tokens, "dollars": cost, "budget": settings.budget.tokens}
    rows = [[u.role, f"{needs[u.role].calls:,}", f"{u.tokens:,}"] for u in usages]
    table = columns(["role", "calls", "tokens"], [*rows, ["all", f"{calls:,}", f"{tokens:,}"]])
    price = "" if cost is None else f" That is about ${cost:,.2f}."
    note = f"A rough estimate for a cold cache.{price} Budget: {settings.budget.tokens:,} tokens."
    roles = {role: need.model_dump() for role, need in needs.items()}
    emit(as_json, {**document, "roles": roles}, lambda: f"{table}\n\n{note}")
