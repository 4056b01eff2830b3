"""Grading the answers of controls and frozen harnesses, after they have been chosen."""

from collections.abc import Sequence

from tthe.errors import CheckFailed, TtheError
from tthe.runs.registration import prepare_stream, stream_of
from tthe.runs.session import Session
from tthe.scoring.labels import Marker, labels_for
from tthe.scoring.tables import LABELS, Label
from tthe.store.store import GOLD_AREA, Partition
from tthe.store.tables import Row, Table
from tthe.study.plan import CONTROL_ANSWERS, FROZEN_ANSWERS, basis_of, read_duties
from tthe.study.steps import frozen_arms, frozen_tasks
from tthe.tasks.types import Task
from tthe.util.values import digest


class ArmScore(Row):
    arm: str
    task_id: str
    group: str | None
    gold_score: float | None
    draws: int
    tokens: int
    basis: str
    labels_file: str
    labels_hash: str
    """Covers the held-out tasks' labels too, which are in no batch's file."""
    dollars: float | None = None


ARM_SCORES = Table("arm_scores", ArmScore, GOLD_AREA)


def score_arms(session: Session, batch: int) -> None:
    partition, tasks = session.partition(batch), _tasks(session, batch)
    answers = partition.read(CONTROL_ANSWERS) + partition.read(FROZEN_ANSWERS)
    if {row.basis for row in answers} - {basis_of(partition)}:
        raise CheckFailed(f"Batch {batch} has changed. Materialize its study assets again.")
    prepare_stream(session)
    labels = labels_for(session, tasks)
    grades = Marker(session, tasks, labels, remember=True).grade(
        (row.task_id, row.answer) for row in answers
    )
    sources = {"labels_file": partition.file(LABELS) or "", "labels_hash": _hashed(labels)}
    rows = [
        ArmScore(**row.model_dump(), gold_score=grades[row.task_id, row.answer], **sources)
        for row in answers
    ]
    partition.write(ARM_SCORES, rows)


def current_arm_scores(partition: Partition) -> list[ArmScore]:
    """None of those that an earlier commit, study or set of labels gave."""
    sources, rows = (basis_of(partition), partition.file(LABELS)), partition.find(ARM_SCORES) or []
    return [row for row in rows if (row.basis, row.labels_file) == sources]


def is_compared(session: Session, batch: int) -> bool:
    """Whether each arm that the batch must answer for is scored, against today's labels."""
    partition = session.partition(batch)
    controls = read_duties(session.store, session.experiment.name).controls
    due = [*controls, *(frozen.arm for frozen in frozen_arms(session, batch))]
    try:
        labels = _hashed(labels_for(session, _tasks(session, batch)))
    except TtheError:
        return False
    done = {row.arm for row in current_arm_scores(partition) if row.labels_hash == labels}
    return partition.file(ARM_SCORES) is not None and done == set(due)


def _tasks(session: Session, batch: int) -> list[Task]:
    frozen = frozen_tasks(session) if frozen_arms(session, batch) else []
    return list({task.id: task for task in stream_of(session)[batch] + frozen}.values())


def _hashed(labels: Sequence[Label]) -> str:
    return digest([label.model_dump() for label in labels])
