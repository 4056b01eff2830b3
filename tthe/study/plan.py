"""A study as the store holds it: its arms, and what each run does besides evolving."""

from typing import Literal

from tthe.errors import BadInput
from tthe.experiment.models import ModelSettings
from tthe.experiment.study import Control
from tthe.runs.rows import TaskRow
from tthe.runs.tables import COMMITS
from tthe.store.store import Partition, Store
from tthe.store.tables import Revisions, Row, Table
from tthe.util.values import digest

SEED, EVOLVED = "seed", "evolved"

ArmKind = Literal["seed", "evolved", "control", "ablation", "frozen"]


class Arm(Row):
    name: str
    kind: ArmKind
    description: str
    experiments: list[str]
    """The registered experiment that holds its answers, for each seed."""
    baselines: list[str]
    """The arms that it is compared with."""
    tested: bool = True
    """False where the harness has seen the tasks, so that a lead would prove nothing."""


class Plan(Row):
    name: str
    seeds: list[int]
    arms: list[Arm]

    @property
    def experiments(self) -> list[str]:
        return list(dict.fromkeys(name for arm in self.arms for name in arm.experiments))


class Frozen(Row):
    """A harness that is run once more, unchanged, when the stream has ended."""

    arm: str
    harness: Literal["seed", "final"]
    model: ModelSettings


class Duties(Row):
    controls: list[Control]
    frozen: list[Frozen]
    held_out: list[TaskRow]
    """Where there are none, frozen harnesses run on the stream's own tasks."""


class ArmAnswer(Row):
    """The answer of a control or of a frozen harness."""

    arm: str
    task_id: str
    group: str | None
    answer: str
    trace: str
    draws: int
    tokens: int
    basis: str
    dollars: float | None = None
    """Where the study matches dollars."""
    balance: float = 0
    """What a matched control has left after this batch, for the next one to make up."""


NO_DUTIES = Duties(controls=[], frozen=[], held_out=[])
CONTROL_ANSWERS = Table("control_answers", ArmAnswer)
FROZEN_ANSWERS = Table("frozen_answers", ArmAnswer)


def _plans(store: Store, name: str) -> Revisions:
    return Revisions(store.files, f"studies/{name}", ".json")


def _duties(store: Store, experiment: str) -> Revisions:
    return Revisions(store.files, f"experiments/{experiment}/duties", ".json")


def write_plan(store: Store, plan: Plan) -> None:
    _plans(store, plan.name).add(plan.model_dump_json(indent=1).encode())


def find_plan(store: Store, name: str) -> Plan | None:
    """A study has the name of the experiment that it was expanded from."""
    latest = (revisions := _plans(store, name)).latest()
    return Plan.model_validate_json(revisions.get(latest)) if latest else None


def read_plan(store: Store, name: str) -> Plan:
    if (plan := find_plan(store, name)) is None:
        raise BadInput(
            f"The store at {store.files.url} has no study `{name}`. Start it with `tthe study`."
        )
    return plan


def plans_with(store: Store, experiment: str) -> list[Plan]:
    """A study's runs are named after it."""
    names = [name for name in store.files.names("studies") if experiment.startswith(f"{name}.")]
    return [plan for name in names if experiment in (plan := read_plan(store, name)).experiments]


def is_in_study(store: Store, experiment: str) -> bool:
    return _duties(store, experiment).latest() is not None


def write_duties(store: Store, experiment: str, duties: Duties) -> None:
    _duties(store, experiment).add(duties.model_dump_json(indent=1).encode())


def read_duties(store: Store, experiment: str) -> Duties:
    latest = (revisions := _duties(store, experiment)).latest()
    return Duties.model_validate_json(revisions.get(latest)) if latest else NO_DUTIES


def basis_of(partition: Partition) -> str:
    """Changes when the batch is committed again or the study is changed, which outdates answers."""
    duties = _duties(partition.store, partition.experiment).latest() or ""
    return digest(partition.file(COMMITS), duties.partition("-")[2])
