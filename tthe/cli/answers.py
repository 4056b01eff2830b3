"""`solve`, `grade` and `select`: working on answers, with no evolution."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tthe.cli.common import (
    AsJson,
    ExperimentFile,
    Overrides,
    emit,
    experiment_from,
    progress,
)
from tthe.util.formatting import columns, percent

if TYPE_CHECKING:
    from tthe.harness.files import Harness
    from tthe.runs.rows import Solve
    from tthe.runs.session import Session
    from tthe.scoring.labels import Marker
    from tthe.tasks.types import Task

AnswersFile = Annotated[
    Path, typer.Argument(metavar="ANSWERS", help="JSON Lines of task_id, system and answer.")
]


@contextmanager
def _opened(
    path: Path, overrides: Overrides, harness: Path | None = None
) -> Iterator[tuple["Session", list["Task"]]]:
    from tthe.domains.loading import describe_columns, load_tasks
    from tthe.runs.session import open_session

    experiment = experiment_from(path, overrides)
    with open_session(experiment, notify=progress, data_from=harness) as session:
        tasks = load_tasks(session.domain)
        progress(f"{len(tasks)} tasks. {describe_columns(session.domain)}")
        yield session, tasks


def _marker(session: "Session", tasks: Sequence["Task"]) -> "Marker":
    from tthe.scoring.labels import Marker, labels_for

    marker = Marker(session, tasks, labels_for(session, tasks), remember=False)
    for task_id, fault in marker.faults.items():
        if fault:
            progress(f"Task {task_id} is left out of the scores: {fault}")
    return marker


def _emit_scores(
    as_json: bool, marker: "Marker", document: Mapping[str, object], *paragraphs: str
) -> None:
    from tthe.scoring.notes import data_note

    text = "\n\n".join(filter(None, [*paragraphs, data_note(marker.data.values())]))
    emit(as_json, {**document, "data": sorted(set(marker.data.values()))}, lambda: text)


def solved(
    session: "Session", harness: "Harness", tasks: Sequence["Task"]
) -> tuple[list[tuple["Solve", float | None]], "Marker"]:
    """Each solve, with its grade where the task has a label."""
    from tthe.evolution.observe import run_harness
    from tthe.harness.stored import put_harness
    from tthe.util.concurrency import gather

    key = put_harness(session.store, harness)
    session.prepare(tasks)
    solves = gather(lambda task: run_harness(session, key, task), tasks)
    marker = _marker(session, tasks)
    grades = marker.grade((s.task_id, s.answer) for s in solves)
    return [(s, grades[s.task_id, s.answer]) for s in solves], marker


def solve(
    experiment: ExperimentFile,
    harness: Annotated[
        Path | None, typer.Option(help="A file or a folder. Default: the seed.")
    ] = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Run one harness on the tasks."""
    from tthe.evolution.observe import read_trace
    from tthe.scoring.labels import mean
    from tthe.serving.exported import read_harness

    with _opened(experiment, overrides, harness) as (session, tasks):
        store = session.store
        chosen = read_harness(session.experiment, harness) if harness else session.seed
        graded, marker = solved(session, chosen, tasks)
    rows = [
        {
            **s.model_dump(include={"task_id", "status", "answer"}),
            "score": grade,
            "detail": "" if s.status == "ok" else read_trace(store, s.trace).detail,
            "trace": store.traces.locate(s.trace),
        }
        for s, grade in graded
    ]
    score = mean(grade for _, grade in graded)
    cells = (
        [r["task_id"], r["status"], percent(r["score"]), r["answer"][:80] or r["detail"][-80:]]
        for r in rows
    )
    document = {"harness": chosen.key, "score": score, "tasks": rows}
    table = columns(["task", "status", "score", "answer"], cells)
    _emit_scores(as_json, marker, document, table, f"Score: {percent(score)}")


def grade(
    experiment: ExperimentFile,
    answers: AnswersFile,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Score recorded answers. A system's missing answer counts as a failed one."""
    from tthe.scoring.labels import mean
    from tthe.tasks.answers import read_answers

    with _opened(experiment, overrides) as (session, tasks):
        given = read_answers(answers, {task.id for task in tasks})
        session.prepare(tasks)
        full = {name: [(t.id, own.get(t.id, "")) for t in tasks] for name, own in given.items()}
        marker = _marker(session, tasks)
        grades = marker.grade(pair for pairs in full.values() for pair in pairs)
        parts = {pair: marker.parts(*pair) for pair in grades}
    rows = [
        {"task_id": pair[0], "system": system, "score": grades[pair], "fields": parts[pair]}
        for system, own in given.items()
        for pair in own.items()
    ]
    fields = {system: _field_means(map(parts.__getitem__, pairs)) for system, pairs in full.items()}
    scores = {system: mean(map(grades.get, pairs)) for system, pairs in full.items()}
    missing = {system: len(tasks) - len(own) for system, own in given.items()}
    systems = [
        {"system": s, "score": scores[s], "missing": missing[s], "fields": fields[s]} for s in given
    ]
    cells = ([system, percent(scores[system]), missing[system]] for system in given)
    document = {"systems": systems, "answers": rows}
    by_field = [[s, name, percent(score)] for s in given for name, score in fields[s].items()]
    tables = [columns(["system", "score", "missing"], cells)]
    tables += [columns(["system", "field", "score"], by_field)] * bool(by_field)
    _emit_scores(as_json, marker, document, *tables)


def _field_means(answers: Iterable[Mapping[str, float]]) -> dict[str, float]:
    scores: dict[str, list[float]] = {}
    for parts in answers:
        for name, score in parts.items():
            scores.setdefault(name, []).append(score)
    return {name: sum(own) / len(own) for name, own in sorted(scores.items())}


def select(
    experiment: ExperimentFile,
    answers: AnswersFile,
    incumbent: Annotated[
        str | None, typer.Option(help="A system that stays unless another clearly leads.")
    ] = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Ask the judge which system's recorded answers are best, without labels."""
    from tthe.evolution.judge import recorded
    from tthe.runs.registration import in_batches
    from tthe.tasks.answers import read_answers

    with _opened(experiment, overrides) as (session, tasks):
        given = read_answers(answers, {task.id for task in tasks})
        session.prepare(tasks)
        batches = in_batches(tasks, session.experiment.search.batch_size)
        verdicts = recorded.select(session, batches, given, incumbent)
    ranking = recorded.overall(verdicts)
    per_batch = ([i, v.winner, ", ".join(v.tied), v.reason] for i, v in enumerate(verdicts))
    totals = ([r["system"], r["batches_won"], f"{r['belief']:.2f}"] for r in ranking)
    emit(
        as_json,
        {"batches": [verdict.model_dump() for verdict in verdicts], "systems": ranking},
        lambda: (
            f"{columns(['batch', 'winner', 'tied', 'reason'], per_batch)}\n\n"
            f"{columns(['system', 'batches won', 'summed belief'], totals)}"
        ),
    )
