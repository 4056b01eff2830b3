"""Reading gold, and grading answers against it."""

import inspect
import json
import pkgutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tthe.domains.base import Domain
from tthe.domains.loading import records_by_task
from tthe.errors import BadInput
from tthe.models.gateway import open_model
from tthe.runs.arrivals import arrived_records
from tthe.runs.folders import has_task_rows
from tthe.runs.session import Session
from tthe.scoring.grader import Grader
from tthe.scoring.late_labels import late_labels
from tthe.scoring.tables import GOLD_AREA, Label
from tthe.tasks.types import Record, Task
from tthe.util.concurrency import gather
from tthe.util.values import Json, digest, sha256

GRADING_WIDTH = 8


def grader_class(domain: Domain) -> type[Grader]:
    named = domain.grader or Grader
    found = pkgutil.resolve_name(named) if isinstance(named, str) else named
    if not (isinstance(found, type) and issubclass(found, Grader)):
        raise BadInput("A domain's `grader` must be a subclass of tthe.scoring.grader.Grader.")
    return found


def _grader_hash(session: Session) -> str:
    def make() -> str:
        settings, module = session.experiment.model, inspect.getmodule(grader_class(session.domain))
        file = getattr(module, "__file__", None)
        return digest(settings.grader or settings.name, file and sha256(Path(file).read_bytes()))

    return session.once("grader hash", make)


def grader_of(session: Session) -> Grader:
    def make() -> Grader:
        experiment, files = session.experiment, session.store.files
        model = open_model(experiment, session.home, files, notify=session.notify, grader=True)
        return grader_class(session.domain)(session.domain, session.closing.enter_context(model))

    return session.once("grader", make)


@dataclass(frozen=True)
class Labelled:
    task: Task
    """As it reads beside its label, which may no longer be as it was run."""
    labels: list[Label]


def read_labels(session: Session) -> dict[str, Labelled]:
    """The tasks that have gold, by id. `tasks.labels` overrules what came with a task."""

    def read() -> dict[str, Labelled]:
        found, records = {}, _task_records(session)
        late = late_labels(session, [rows[0] for rows in records.values()])
        for task_id, rows in records.items():
            relabelled = [
                replace(row, values={**rows[0].values, **row.values}, layout=rows[0].layout)
                for row in late.pop(task_id, ())
            ]
            if labels := _labels(session, task_id, relabelled or rows):
                found[task_id] = Labelled(session.domain.task(rows[0]), labels)
        if not session.experiment.tasks.ids:
            # The label audits report these as orphans.
            found |= {task_id: Labelled(Task(task_id, ""), []) for task_id in late}
        return found

    return session.once("labels", read)


def _task_records(session: Session) -> dict[str, list[Record]]:
    records = records_by_task(session.domain) if has_task_rows(session.domain) else {}
    for record in arrived_records(session.store, session.experiment.name):
        if record.id not in records or grader_of(session).label(record) is not None:
            records[record.id] = [record]
    return records


def _labels(session: Session, task_id: str, records: Sequence[Record]) -> list[Label]:
    grader, hashed = grader_of(session), _grader_hash(session)
    golds = [gold for record in records if (gold := grader.label(record)) is not None]
    distinct = dict.fromkeys(map(json.dumps, golds))
    return [Label(task_id=task_id, gold=gold, grader=hashed) for gold in distinct]


def labels_for(session: Session, tasks: Iterable[Task]) -> list[Label]:
    known = read_labels(session)
    matching = [known[t.id] for t in tasks if t.id in known and known[t.id].task.hash == t.hash]
    return [label for item in matching for label in item.labels]


class Marker:
    """Grades answers to some tasks. A task with no label, or a broken one, scores None."""

    def __init__(
        self, session: Session, tasks: Sequence[Task], labels: Sequence[Label], remember: bool
    ) -> None:
        """`remember` keeps each grade in the store, so that scoring again costs nothing."""
        self._session, self._remember = session, remember
        self._tasks = {task.id: task for task in tasks}
        self._golds: dict[str, list[Json]] = {}
        for label in labels:
            self._golds.setdefault(label.task_id, []).append(json.loads(label.gold))
        self._gold_hashes = {task_id: digest(golds) for task_id, golds in self._golds.items()}
        faults = gather(self._fault, self._golds, GRADING_WIDTH)
        self.faults: Mapping[str, str | None] = dict(zip(self._golds, faults, strict=True))

    def grade(self, answers: Iterable[tuple[str, str]]) -> dict[tuple[str, str], float | None]:
        """Each distinct (task id, answer) is graded once."""
        distinct = sorted(set(answers))
        scores = gather(lambda pair: self._score(*pair), distinct, GRADING_WIDTH)
        return dict(zip(distinct, scores, strict=True))

    def reference(self, task_id: str) -> str | None:
        return grader_of(self._session).reference(self._tasks[task_id], self._golds[task_id][0])

    def _fault(self, task_id: str) -> str | None:
        if len(self._golds[task_id]) > 1:
            return "it has conflicting labels"
        fault: str | None = self._ask(task_id, "fault")
        return fault

    def _score(self, task_id: str, answer: str) -> float | None:
        if task_id not in self._golds or self.faults[task_id]:
            return None
        score = float(self._ask(task_id, "grade", answer)) if answer.strip() else 0.0
        if not 0 <= score <= 1:
            raise BadInput(f"The grader gave task {task_id} {score}; a score runs from 0 to 1.")
        return score

    def _ask(self, task_id: str, method: str, *answer: str) -> Json:
        session, task = self._session, self._tasks[task_id]

        def ask() -> Json:
            return getattr(grader_of(session), method)(task, *answer, self._golds[task_id][0])

        if not self._remember:
            return ask()
        grader = _grader_hash(session)
        key = digest(session.world(task), self._gold_hashes[task_id], method, answer, grader)
        return session.store.files.recall(f"{GOLD_AREA}/grades", key, ask)


def mean(scores: Iterable[float | None]) -> float | None:
    known = [score for score in scores if score is not None]
    return sum(known) / len(known) if known else None
