"""The rows of the tables that evolution writes. None has a column derived from gold."""

from typing import Literal

from tthe.domains.evidence import Signal
from tthe.models.types import Usage
from tthe.store.tables import Row

INCUMBENT = "incumbent"


class TaskRow(Row):
    task_id: str
    task_hash: str
    prompt: str
    fields: str
    """As JSON."""
    group: str | None


class Incoming(Row):
    harness: str
    parent_batch: int | None


class Solve(Row):
    harness: str
    task_id: str
    status: str
    answer: str
    trace: str
    usage: list[Usage] = []

    def as_answer(self, system: str, batch: int) -> dict[str, str | int]:
        """A row of an ANSWERS file."""
        rest = {"answer": self.answer, "status": self.status, "harness": self.harness}
        return {"task_id": self.task_id, "system": system, **rest, "batch": batch}


class Evidence(Row):
    harness: str
    task_id: str
    outcome: str
    shown: str
    signals: list[Signal]
    usage: list[Usage] = []


class Gate(Row):
    name: str
    passed: bool
    detail: str = ""


class Candidate(Row):
    """One proposal, or the incumbent as round 0."""

    name: str
    branch: int = 0
    round: int = 0
    stance: str = ""
    parent: str | None = None
    harness: str | None = None
    state: Literal["incumbent", "valid", "unchanged", "out", "failed"]
    reason: str = ""
    card: str = ""
    prompted_by: str | None = None
    gates: list[Gate] = []
    final: bool = False
    """Whether a branch ends on it."""
    transcript: str | None = None
    usage: list[Usage] = []


class Belief(Row):
    outcome: str
    answer: str
    belief: float


class Ruling(Row):
    task_id: str
    beliefs: list[Belief]
    reason: str = ""
    transcripts: list[str] = []
    """Two where the ruling was asked again in reverse order."""
    failure: str | None = None
    usage: list[Usage] = []


class Standing(Row):
    name: str
    harness: str
    score: float | None
    tokens: int


class BestAnswer(Row):
    task_id: str
    candidate: str
    answer: str


class Recheck(Row):
    challenger: str
    task_ids: list[str]
    lead: float
    """Over the incumbent, on this batch and the earlier tasks together."""
    passed: bool
    rulings: list[Ruling]
    solves: list[Solve]


class Verdict(Row):
    kind: str
    winner: str
    tied: list[str] = []
    """All that share the top score, the winner included; empty where it stands alone."""
    failed: bool = False
    reason: str
    standings: list[Standing]
    rulings: list[Ruling] = []
    best: list[BestAnswer] = []
    recheck: Recheck | None = None
    transcript: str | None = None
    usage: list[Usage] = []


class Pin(Row):
    table: str
    file: str


class Commit(Row):
    incoming: str
    committed: str
    winner: str
    reason: str
    task_hashes: list[str]
    model: str
    settings: str
    """As JSON: those that cannot change under an experiment."""
    version: str
    evidence: list[Pin]
    """The very files that the decision rests on. Each file's name holds its hash."""
    review: bool = False
    """Whether it goes into service only once it is approved."""


class Decision(Row):
    """Puts `harness` into service. After a rollback or an edit, evolution goes on from it."""

    kind: Literal["approve", "rollback", "edit"]
    harness: str
    replaces: str
    after: int
    """How many batches had a commit at the time."""
    batch: int | None
    """The batch that committed `harness`, or None for the seed."""
    commit_file: str | None
    previous_file: str | None
    """The decision before, so that none can be removed unnoticed from between two others."""
    note: str
    time: str
    by: Literal["person", "judge"] = "person"
