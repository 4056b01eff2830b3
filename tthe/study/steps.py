"""What a study adds to a batch once it is committed. Nothing here sees a label."""

from collections.abc import Sequence
from dataclasses import replace

from tthe.errors import CheckFailed
from tthe.experiment.study import Control
from tthe.models.gateway import open_model
from tthe.runs.history import Link, current_links
from tthe.runs.registration import prepare_stream, read_registration, row_task, stream_of
from tthe.runs.session import Session
from tthe.runs.spending import evolution_usage, tokens_by_role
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


def run_controls(session: Session, batch: int) -> None:
    chain, name = _committed(session, batch), session.experiment.name
    seed, search = read_registration(session.store, name).seed_harness, session.experiment.search
    tasks = stream_of(session)[batch]

    def control(arm: Control) -> list[ArmAnswer]:
        chooser, _, matched = arm.partition("-")
        sampler = Sampler(session, seed, judged=chooser == "judge")
        if matched == "tokens":
            return _answers(arm, sampler.by_tokens(tasks, _allowance(arm, chain)), chain[-1])
        executions = 1 + search.branches * search.rounds
        return _answers(arm, sampler.by_executions(tasks, executions), chain[-1])

    arms = gather(control, read_duties(session.store, name).controls)
    session.partition(batch).write(CONTROL_ANSWERS, [row for rows in arms for row in rows])


def run_frozen(session: Session, batch: int) -> None:
    """Only the last batch has a final harness, so the others write an empty table."""
    last, name = _committed(session, batch)[-1], session.experiment.name
    harnesses = {
        "seed": read_registration(session.store, name).seed_harness,
        "final": last.commit.committed,
    }

    def run(frozen: Frozen) -> list[ArmAnswer]:
        tasks = frozen_tasks(session)
        session.once("prepared frozen", lambda: session.domain.prepare(tasks))
        settings = session.experiment.model_copy(update={"model": frozen.model})
        model = open_model(settings, session.home, session.store.files, session.notify)
        solver = replace(session, experiment=settings, model=session.closing.enter_context(model))
        sampler = Sampler(solver, harnesses[frozen.harness], judged=False)
        return _answers(frozen.arm, sampler.by_executions(tasks, 1), last)

    arms = gather(run, frozen_arms(session, batch))
    session.partition(batch).write(FROZEN_ANSWERS, [row for rows in arms for row in rows])


def frozen_arms(session: Session, batch: int) -> list[Frozen]:
    is_last = batch == len(stream_of(session)) - 1
    return read_duties(session.store, session.experiment.name).frozen if is_last else []


def frozen_tasks(session: Session) -> list[Task]:
    held_out = read_duties(session.store, session.experiment.name).held_out
    return list(map(row_task, held_out)) or [t for tasks in stream_of(session) for t in tasks]


def _committed(session: Session, batch: int) -> list[Link]:
    chain = current_links(session.store, session.experiment.name)
    if len(chain) <= batch:
        raise CheckFailed(f"Batch {batch} has no current commit, which a study's arms wait for.")
    prepare_stream(session)
    return chain[: batch + 1]


def _allowance(arm: Control, chain: Sequence[Link]) -> int:
    """What evolution has used up to here, less what `arm` has: a batch makes up for the last."""
    allowance = sum(tokens_by_role(evolution_usage(link.partition for link in chain)).values())
    for link in chain[:-1]:
        basis, rows = basis_of(link.partition), link.partition.find(CONTROL_ANSWERS) or []
        if not (spent := [row.tokens for row in rows if (row.arm, row.basis) == (arm, basis)]):
            raise CheckFailed(f"Materialize `control_answers` for batch {link.batch} first.")
        allowance -= sum(spent)
    return allowance


def _answers(arm: str, everything: Sequence[Draws], link: Link) -> list[ArmAnswer]:
    basis = basis_of(link.partition)
    return [
        ArmAnswer(
            arm=arm,
            **draws.best.solve.model_dump(include={"task_id", "answer", "trace"}),
            group=draws.task.group,
            draws=len(draws.attempts),
            tokens=draws.tokens,
            basis=basis,
        )
        for draws in everything
    ]
