"""Reading gold, and grading answers against it."""

import inspect
import json
import pkgutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path
from typing import TypeVar

from tthe.domains.base import Domain
from tthe.domains.loading import records_by_task
from tthe.errors import BadInput
from tthe.models.gateway import open_model
from tthe.models.roles import endpoint_of
from tthe.models.types import Call, Model, Reply
from tthe.runs.arrived_gold import arrived_records
from tthe.runs.folders import has_task_rows
from tthe.runs.session import Session
from tthe.scoring.grader import Grader, Marks
from tthe.scoring.late_labels import late_labels
from tthe.scoring.tables import Label
from tthe.store.store import GOLD_AREA
from tthe.tasks.types import Record, Task
from tthe.util.concurrency import Once, gather
from tthe.util.values import Json, digest, sha256

T = TypeVar("T")

GRADING_WIDTH = 8


def _per_session(make: Callable[[Session], T]) -> Callable[[Session], T]:
    """Keeps what `make` gave or raised, here: no gold may hang on the session that evolves."""
    made: dict[Session, Once[T]] = {}

    def first(session: Session) -> T:
        session.closing.callback(made.pop, session)
        return make(session)

    @wraps(make)
    def kept(session: Session) -> T:
        return made.setdefault(session, Once()).get(lambda: first(session))

    return kept


def grader_class(domain: Domain) -> type[Grader]:
    named = domain.grader or Grader
    found = pkgutil.resolve_name(named) if isinstance(named, str) else named
    if not (isinstance(found, type) and issubclass(found, Grader)):
        raise BadInput("A domain's `grader` must be a subclass of tthe.scoring.grader.Grader.")
    return found


@_per_session
def _grader_hash(session: Session) -> str:
    file = getattr(inspect.getmodule(grader_class(session.domain)), "__file__", None)
    model = endpoint_of(session.experiment.model, "grader").name
    return digest(model, file and sha256(Path(file).read_bytes()))


@dataclass(frozen=True)
class _GraderModel:
    """A request that failed must not become a grade, which would be kept."""

    model: Model

    def ask(self, call: Call) -> Reply:
        reply = self.model.ask(call)
        if not reply.lasting:
            raise BadInput(f"The grader's model gave no answer ({reply.stop}): {reply.detail}")
        return reply


@_per_session
def grader_of(session: Session) -> Grader:
    experiment, files = session.experiment, session.store.files
    opening = open_model(experiment, session.home, files, notify=session.notify, grader=True)
    model = _GraderModel(session.closing.enter_context(opening))
    return grader_class(session.domain)(session.domain, model)


@dataclass(frozen=True)
class Labelled:
    task: Task
    """As it reads beside its label, which may no longer be as it was run."""
    labels: list[Label]


@_per_session
def read_labels(session: Session) -> dict[str, Labelled]:
    """The tasks that have gold, by id. `tasks.labels` overrules what came with a task."""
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
        labelled = [self._tasks[task_id] for task_id in self._golds]
        self._states = grader_of(session).data(labelled) if labelled else {}
        self.data: dict[str, str] = dict(self._states)
        """By task id, the data that its latest grades are of, where that can change."""
        faults = gather(self._fault, self._golds, GRADING_WIDTH)
        self.faults: Mapping[str, str | None] = dict(zip(self._golds, faults, strict=True))

    def grade(self, answers: Iterable[tuple[str, str]]) -> dict[tuple[str, str], float | None]:
        """Each distinct (task id, answer) is graded once, and those of a task on the same data."""
        scores = {pair: 0.0 if self._is_usable(pair[0]) else None for pair in sorted(set(answers))}
        groups: dict[tuple[str, str], list[str]] = {}
        for (task_id, answer), score in scores.items():
            if score is not None and answer.strip():
                apart = "" if task_id in self._states else answer
                groups.setdefault((task_id, apart), []).append(answer)
        jobs = [(task_id, own) for (task_id, _), own in groups.items()]
        for graded in gather(lambda job: self._scores(*job), jobs, GRADING_WIDTH):
            scores |= graded
        return scores

    def parts(self, task_id: str, answer: str) -> Mapping[str, float]:
        if not self._is_usable(task_id):
            return {}
        return grader_of(self._session).parts(self._tasks[task_id], answer, self._golds[task_id][0])

    def reference(self, task_id: str) -> str | None:
        return grader_of(self._session).reference(self._tasks[task_id], self._golds[task_id][0])

    def _is_usable(self, task_id: str) -> bool:
        return task_id in self._golds and not self.faults[task_id]

    def _fault(self, task_id: str) -> str | None:
        if len(self._golds[task_id]) > 1:
            return "it has conflicting labels"
        fault: str | None = self._ask(task_id, "fault")
        return fault

    def _scores(self, task_id: str, answers: list[str]) -> dict[tuple[str, str], float | None]:
        if task_id in self._states:
            scores, self.data[task_id] = Marks(*self._ask(task_id, "grade_together", answers))
        else:
            scores = [float(self._ask(task_id, "grade", *answers))]
        for score in scores:
            if score is not None and not 0 <= score <= 1:
                raise BadInput(f"The grader gave task {task_id} {score}; a score runs from 0 to 1.")
        return {(task_id, answer): score for answer, score in zip(answers, scores, strict=True)}

    def _ask(self, task_id: str, method: str, *given: Json) -> Json:
        session, task = self._session, self._tasks[task_id]

        def ask() -> Json:
            return getattr(grader_of(session), method)(task, *given, self._golds[task_id][0])

        if not self._remember:
            return ask()
        question = self._gold_hashes[task_id], method, given, _grader_hash(session)
        state = [self._states[task_id]] if task_id in self._states else []
        key = digest(session.world(task), *question, *state)
        return session.store.files.recall(f"{GOLD_AREA}/grades", key, ask)


def mean(scores: Iterable[float | None]) -> float | None:
    known = [score for score in scores if score is not None]
    return sum(known) / len(known) if known else None
