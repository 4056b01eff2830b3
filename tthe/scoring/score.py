"""The last step of a batch. Only now is gold used, and only on answers already recorded."""

from tthe.domains.evidence import Signal
from tthe.errors import CheckFailed, TtheError
from tthe.evolution.steps import batch_tasks
from tthe.runs.arrivals import SERVED
from tthe.runs.history import Link, current_link
from tthe.runs.registration import prepare_stream, stream_of
from tthe.runs.session import Session
from tthe.runs.tables import COMMITS
from tthe.scoring.answers import recorded_answers
from tthe.scoring.labels import GRADING_WIDTH, Marker, grader_of, labels_for
from tthe.scoring.tables import GOLD_CHECKS, LABELS, SCORES, GoldCheck, Part, Score
from tthe.store.store import GOLD_AREA, Partition
from tthe.store.tables import Row, Table
from tthe.tasks.types import Task
from tthe.util.concurrency import gather


class ServedScore(Row):
    task_id: str
    gold_score: float | None


SERVED_SCORES = Table("served_scores", ServedScore, GOLD_AREA)


def take_labels(session: Session, batch: int) -> None:
    session.partition(batch).write(LABELS, labels_for(session, stream_of(session)[batch]))


def score(session: Session, batch: int) -> Link:
    """Returns the commit that was scored."""
    link = current_link(session.store, session.experiment.name, batch)
    if link is None:
        raise CheckFailed(f"Batch {batch} has no current commit, so it cannot be scored.")
    partition = link.partition
    prepare_stream(session)
    tasks = batch_tasks(partition)
    marker = Marker(session, tasks, partition.read(LABELS), remember=True)
    answers = list(recorded_answers(link))
    served = partition.find(SERVED) or []
    solves = [*(solve for _, _, solve in answers), *served]
    grades = marker.grade((solve.task_id, solve.answer) for solve in solves)
    parts = {
        pair: [Part(name=name, gold_score=part) for name, part in marker.parts(*pair).items()]
        for pair in grades
    }
    labelled = [task for task in tasks if task.id in marker.faults]
    checks = gather(lambda task: _check_gold(session, marker, task), labelled, GRADING_WIDTH)
    partition.write(GOLD_CHECKS, checks)
    if served:
        pairs = sorted({(solve.task_id, solve.answer) for solve in served})
        marks = [ServedScore(task_id=pair[0], gold_score=grades[pair]) for pair in pairs]
        partition.write(SERVED_SCORES, marks)
    commit_file, labels_file = _sources(partition)
    rows = [
        Score(
            kind=kind,
            candidate=candidate,
            harness=solve.harness,
            task_id=solve.task_id,
            gold_score=grades[solve.task_id, solve.answer],
            commit_file=commit_file,
            labels_file=labels_file,
            data=marker.data.get(solve.task_id, ""),
            parts=parts[solve.task_id, solve.answer],
        )
        for kind, candidate, solve in answers
    ]
    partition.write(SCORES, rows)
    return link


def current_scores(partition: Partition) -> list[Score] | None:
    """None where the batch has been committed again, or labelled anew, since it was scored."""
    rows = partition.find(SCORES)
    return (
        rows if rows and (rows[0].commit_file, rows[0].labels_file) == _sources(partition) else None
    )


def is_scored(session: Session, batch: int, on_any_data: bool = False) -> bool:
    """Whether the batch's scores are those of its commit, of today's labels and of today's data."""
    partition, tasks = session.partition(batch), stream_of(session)[batch]
    try:
        labels, rows = labels_for(session, tasks), current_scores(partition)
        if partition.find(LABELS) != labels or rows is None:
            return False
        labelled = {label.task_id for label in labels}
        if on_any_data or not labelled:
            return True
        now = grader_of(session).data([task for task in tasks if task.id in labelled])
    except TtheError:
        return False
    return all(row.data == now.get(row.task_id, "") for row in rows)


def _sources(partition: Partition) -> tuple[str, str]:
    return partition.file(COMMITS) or "", partition.file(LABELS) or ""


def _check_gold(session: Session, marker: Marker, task: Task) -> GoldCheck:
    fault, signals = marker.faults[task.id], list[Signal]()
    if not fault and (reference := marker.reference(task.id)):
        # Straight from the domain: what evolution records must hold nothing derived from gold.
        outcome = session.domain.outcome(task, reference)
        signals += session.domain.signals(task, reference, outcome)
    doubt = grader_of(session).doubt(signals)
    return GoldCheck(task_id=task.id, fault=fault, gold_signals=signals, doubt=doubt)
