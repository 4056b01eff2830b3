"""The rows of the tables that evolution writes. None has a column derived from gold."""

from collections.abc import Iterable
from typing import Any, Literal

from pydantic import model_validator

from tthe.domains.evidence import Signal
from tthe.models.types import Usage
from tthe.store.tables import Row

INCUMBENT = "incumbent"
REFRESHED = "refreshed"
"""The incumbent's code with newer examples."""
CARRIED = "carried"
"""An earlier batch's leader, whose lead was not proven."""
MERGE, SHORTEN = "merge", "shorten"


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
    detail: str = ""
    """What went wrong, in short."""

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
    blocking: bool = False
    """Whether it put the candidate out."""


class CandidateRow(Row):
    """One proposal, or the incumbent as round 0."""

    name: str
    branch: int = 0
    round: int = 0
    stance: str = ""
    parents: list[str] = []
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

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, row: dict[str, Any]) -> dict[str, Any]:
        return {**row, "parents": [row["parent"]]} if row.get("parent") else row

    @property
    def parent(self) -> str | None:
        """The one whose files it started from."""
        return self.parents[0] if self.parents else None


class Belief(Row):
    outcome: str
    answer: str
    belief: float
    shown: str = ""
    from_owner: bool = False


class Ruling(Row):
    task_id: str
    beliefs: list[Belief]
    reason: str = ""
    transcripts: list[str] = []
    """Two where the ruling was asked again in reverse order."""
    failure: str | None = None
    usage: list[Usage] = []
    answer: str = ""
    """The judge's own, if it wrote one."""
    confidence: float = 0.0


class Case(Ruling):
    """All that is believed of one task. The first belief is in the incoming harness's answer."""

    task: TaskRow
    batch: int
    feedback: str = ""
    waiting: bool = False
    """It failed, and no proposer has worked on it yet."""
    seen: int = -1
    """The latest batch after its own in which a proposer saw it."""

    def find(self, answer: str) -> Belief | None:
        return next((belief for belief in self.beliefs if belief.answer == answer), None)

    @property
    def best(self) -> Belief | None:
        """Of an outcome's answers, the first stays the best, so that examples keep still."""
        return max((b for b in self.beliefs if b.belief), key=lambda b: b.belief, default=None)


class Challenge(Row):
    """A challenger against the incumbent. `lead`, `noise` and `price` are in tasks."""

    name: str
    tasks: int
    disputed: int
    lead: float
    noise: float
    price: float
    accepted: bool

    @property
    def worth(self) -> float:
        return self.lead - self.price


class Ledger(Row):
    """What the search remembers between batches, besides the cases."""

    tasks: int = 0
    proposals: int = 0
    proposer_tokens: int = 0
    misses: int = 0
    """Searches since the code last changed."""
    changed: int = -1
    """The batch that last changed the code, and next the one that last tried to shorten it."""
    shortened: int = -2
    contender: str | None = None
    contender_card: str = ""
    contender_lead: float = 0
    contender_batch: int = 0
    rival: str = ""
    """The harness that the contender is to meet."""

    def charged(self, tasks: int, rows: Iterable[CandidateRow]) -> "Ledger":
        """With a batch's tasks, and what its proposers have spent."""
        proposed = [row for row in rows if row.round]
        spent = sum(u.tokens for row in proposed for u in row.usage if u.role == "proposer")
        totals = {
            "tasks": self.tasks + tasks,
            "proposals": self.proposals + len(proposed),
            "proposer_tokens": self.proposer_tokens + spent,
        }
        return self.model_copy(update=totals)


class CandidateScore(Row):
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
    standings: list[CandidateScore]
    rulings: list[Ruling] = []
    best: list[BestAnswer] = []
    recheck: Recheck | None = None
    comparisons: list[Challenge] = []
    ledger: Ledger | None = None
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
    reported_models: list[str] = []
    """What the solver's server called the model."""
    rules: str = ""
    own_tools: str = ""
    """For a user's domain whose tools only read: a hash of their code and files."""
    feedback: int = 0
    """How many cases took the owner's feedback in this batch."""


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
