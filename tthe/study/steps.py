"""What a study adds to a batch once it is committed. Nothing here sees a label.

The `examples` control takes its cases from the evolved run's earlier batches, never of the task's
own group. Its cost leaves out their review, and the paper's search keeps no cases.
"""

from collections.abc import Sequence
from dataclasses import replace

from tthe.errors import CheckFailed
from tthe.evolution.casebook import earlier_cases, example_line
from tthe.experiment.models import ModelSettings, RoleSettings
from tthe.experiment.study import Control
from tthe.harness.examples import is_other
from tthe.harness.nearest import index
from tthe.models.gateway import open_model
from tthe.models.prices import Prices
from tthe.models.roles import beside, endpoint_of
from tthe.runs.history import Link, current_link
from tthe.runs.registration import prepare_stream, read_registration, row_task, stream_of
from tthe.runs.session import Session
from tthe.runs.spending import evolution_usage
from tthe.study.costs import Meter
from tthe.study.plan import (
    CONTROL_ANSWERS,
    FROZEN_ANSWERS,
    ArmAnswer,
    Frozen,
    basis_of,
    read_duties,
)
from tthe.study.sampling import Draws, Sampler
from tthe.tasks.types import Task
from tthe.util.concurrency import gather
from tthe.util.templates import render

EXAMPLES_SHOWN = 4


def run_controls(session: Session, batch: int) -> None:
    link = _committed(session, batch)
    controls = read_duties(session.store, session.experiment.name).controls
    arms = gather(lambda arm: _control(session, arm, link), controls)
    session.partition(batch).write(CONTROL_ANSWERS, [row for rows in arms for row in rows])


def _control(session: Session, arm: Control, link: Link) -> list[ArmAnswer]:
    experiment, tasks = session.experiment, stream_of(session)[link.batch]
    seed = read_registration(session.store, experiment.name).seed_harness
    if arm == "teacher":
        session = _solving_with(session, _teacher(experiment.model), arm)
    elif arm == "examples":
        tasks = _with_nearest_cases(session, link.batch, tasks)
    chooser, _, matched = arm.partition("-")
    sampler, meter = Sampler(session, seed, judged=chooser == "judge"), Meter.of(experiment)
    if matched != "tokens":
        count = 1 + experiment.search.branches * experiment.search.rounds if matched else 1
        priced = Meter(Prices(session.experiment)) if meter.prices else meter
        return _answers(arm, sampler.by_executions(tasks, count), link, priced)
    allowance = meter.cost(evolution_usage([link.partition])) + _balance(session, arm, link.batch)
    drawn = sampler.by_cost(tasks, allowance, meter)
    balance = allowance - sum(meter.cost(draws.usage) for draws in drawn)
    return _answers(arm, drawn, link, meter, balance)


def run_frozen(session: Session, batch: int) -> None:
    """Only the last batch has a final harness, so the others write an empty table."""
    last, experiment = _committed(session, batch), session.experiment
    harnesses = {
        "seed": read_registration(session.store, experiment.name).seed_harness,
        "final": last.commit.committed,
    }
    due = frozen_arms(session, batch)
    tasks = frozen_tasks(session) if due else []
    if tasks:
        session.domain.prepare(tasks)

    def run(frozen: Frozen) -> list[ArmAnswer]:
        is_own = frozen.arm.startswith("held-out")
        solver = session if is_own else _solving_with(session, frozen.model, "transfer")
        sampler = Sampler(solver, harnesses[frozen.harness], judged=False)
        return _answers(frozen.arm, sampler.by_executions(tasks, 1), last, Meter())

    arms = gather(run, due)
    session.partition(batch).write(FROZEN_ANSWERS, [row for rows in arms for row in rows])


def frozen_arms(session: Session, batch: int) -> list[Frozen]:
    is_last = batch == len(stream_of(session)) - 1
    return read_duties(session.store, session.experiment.name).frozen if is_last else []


def frozen_tasks(session: Session) -> list[Task]:
    held_out = read_duties(session.store, session.experiment.name).held_out
    return list(map(row_task, held_out)) or [t for tasks in stream_of(session) for t in tasks]


def _committed(session: Session, batch: int) -> Link:
    link = current_link(session.store, session.experiment.name, batch)
    if link is None:
        raise CheckFailed(f"Batch {batch} has no current commit, which a study's arms wait for.")
    prepare_stream(session)
    return link


def _solving_with(session: Session, model: ModelSettings, arm: str) -> Session:
    settings = session.experiment.model_copy(
        update={"model": beside(model, session.experiment.model)}
    )
    opened = open_model(settings, session.home, session.store.files, session.notify, arm=arm)
    return replace(session, experiment=settings, model=session.closing.enter_context(opened))


def _teacher(model: ModelSettings) -> ModelSettings:
    """The proposers' model as a solver."""
    endpoint = vars(endpoint_of(model, "proposer"))
    own = {key: endpoint[key] for key in RoleSettings.model_fields if key in endpoint}
    return ModelSettings(**own, recording=model.recording)


def _with_nearest_cases(session: Session, batch: int, tasks: Sequence[Task]) -> list[Task]:
    """In the task's own text, so that any seed harness passes them on."""
    known = index("\n".join(map(example_line, earlier_cases(session, batch).values())))

    def shown(task: Task) -> Task:
        found = known.nearest(task.text, EXAMPLES_SHOWN, lambda example: is_other(task, example))
        prompt = render("study/examples.md", examples=found, task=task) if found else task.prompt
        return replace(task, prompt=prompt)

    return list(map(shown, tasks))


def _balance(session: Session, arm: Control, batch: int) -> float:
    if batch == 0:
        return 0
    before = session.partition(batch - 1)
    basis = basis_of(before)
    for row in before.find(CONTROL_ANSWERS) or ():
        if (row.arm, row.basis) == (arm, basis):
            return row.balance
    raise CheckFailed(f"Materialize `control_answers` for batch {before.batch} first.")


def _answers(
    arm: str, everything: Sequence[Draws], link: Link, meter: Meter, balance: float = 0
) -> list[ArmAnswer]:
    basis = basis_of(link.partition)
    return [
        ArmAnswer(
            arm=arm,
            **draws.best.solve.model_dump(include={"task_id", "answer", "trace"}),
            group=draws.task.group,
            draws=len(draws.attempts),
            tokens=round(Meter().cost(draws.usage)),
            dollars=meter.cost(draws.usage) if meter.prices else None,
            balance=balance,
            basis=basis,
        )
        for draws in everything
    ]
