"""Writing a study into the store, so that any process can run any of its partitions."""

from collections.abc import Sequence
from contextlib import ExitStack

from tthe.domains.loading import describe_columns, load_tasks, shuffled
from tthe.errors import BadInput
from tthe.home import Home
from tthe.runs.registration import register, task_row
from tthe.runs.session import Notify, exclusive, open_session
from tthe.store.store import Store
from tthe.study.design import Design
from tthe.study.plan import Duties, write_duties, write_plan
from tthe.tasks.types import Task


def enrol(design: Design, home: Home, notify: Notify) -> None:
    base, runs = design.base, design.evolved + design.ablations
    with ExitStack() as locks:
        for run in runs:
            locks.enter_context(exclusive(home, run.name))
        with open_session(base, home, notify) as session:
            tasks = load_tasks(session.domain)
            session.prepare(tasks)
            columns = describe_columns(session.domain)
        held_out = hold_out(tasks, base.study.held_out, base.seed)
        duties = Duties(
            controls=list(dict.fromkeys(base.study.controls)),
            frozen=design.frozen,
            held_out=list(map(task_row, held_out)),
        )
        only_evolve = Duties(controls=[], frozen=[], held_out=duties.held_out)
        # By group too, since an ablation may choose other tasks than the evolved arm's.
        barred = {_unit(task) for task in held_out}
        for run in runs:
            with open_session(run, home, notify) as session:
                register(session, [t for t in load_tasks(session.domain) if _unit(t) not in barred])
                own = duties if run in design.evolved else only_evolve
                write_duties(session.store, run.name, own)
        write_plan(Store(home.store), design.plan)
    apart = f", {len(held_out)} of them held out" * bool(held_out)
    arms = len(design.plan.arms)
    notify(f"{base.name}: {arms} arms from {len(runs)} runs; {len(tasks)} tasks{apart}. {columns}")


def hold_out(tasks: Sequence[Task], share: float, seed: int) -> list[Task]:
    """The end of the first seed's stream, in whole groups. Every run leaves out the same tasks."""
    if not share:
        return []
    order = shuffled(tasks, seed)
    barred = {_unit(task) for task in order[-max(1, round(share * len(order))) :]}
    held_out = [task for task in order if _unit(task) in barred]
    if len(held_out) == len(order):
        raise BadInput(
            f"Holding out {share:.0%} of {len(order)} tasks, in whole groups, leaves none to "
            "evolve on. Lower `study.held_out`."
        )
    return held_out


def _unit(task: Task) -> tuple[bool, str]:
    return bool(task.group), task.group or task.id
