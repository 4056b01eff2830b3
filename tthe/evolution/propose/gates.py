"""The gates that a child must pass to replace its parent. `tthe.expectations` shows them."""

import symtable
import warnings
from collections.abc import Collection, Sequence

from tthe.evolution.candidates import Entry
from tthe.evolution.propose.copying import embedded
from tthe.harness.trace import OK
from tthe.runs.rows import Gate
from tthe.runs.session import Session
from tthe.tasks.types import Task

SOURCE_CHARACTERS = 100_000

LOADS = "loads"
CONTRACT = "keeps_contract"
TERMINATES = "terminates"
CRASHES = "no_more_crashes"
GENERAL = "does_not_embed_batch"
CHANGES = "changes_something"
"""Only marks a candidate. Failing any other gate puts it out."""
GATES = (LOADS, CONTRACT, TERMINATES, CRASHES, GENERAL, CHANGES)

# Not `catch_warnings`, which threads cannot share.
warnings.filterwarnings("ignore", module="harness$")


def _gate(name: str, problem: str | None) -> Gate:
    return Gate(name=name, passed=problem is None, detail=problem or "")


def objection(gates: Sequence[Gate]) -> str | None:
    failed = [f"{g.name}: {g.detail}" for g in gates if not g.passed and g.name != CHANGES]
    return "; ".join(failed) or None


def form_gates(source: str) -> list[Gate]:
    """Compiling runs none of the harness, so it is safe on the host."""
    if len(source) > SOURCE_CHARACTERS:
        return [_gate(LOADS, f"a harness may have {SOURCE_CHARACTERS:,} characters")]
    try:
        compile(source, "harness.py", "exec", dont_inherit=True)
        names = symtable.symtable(source, "harness.py", "exec").get_identifiers()
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return [_gate(LOADS, f"{type(error).__name__}: {error}")]
    missing = None if "solve" in names else "it defines no `solve(task, ctx)`"
    return [_gate(LOADS, None), _gate(CONTRACT, missing)]


def static_gates(
    session: Session, source: str, parent: Entry, tasks: Sequence[Task], seen: Sequence[Entry]
) -> list[Gate]:
    """What can be told without running the child."""
    gates = form_gates(source)
    if objection(gates) or session.experiment.search.gates != "all":
        return gates
    answers = {entry.answer(task.id) for entry in seen for task in tasks}
    common = "\n".join(sorted({session.domain.background(task) for task in tasks}))
    inherited = session.store.harnesses.get(parent.harness)
    return [*gates, _gate(GENERAL, embedded(source, inherited, tasks, answers, common))]


def observed_gates(session: Session, child: Entry, parent: Entry) -> list[Gate]:
    """A failure that the parent has on the same task is not the child's doing."""

    def new(*statuses: str) -> str | None:
        tasks = _tasks_with(child, statuses) - _tasks_with(parent, statuses)
        return f"{statuses[0]} on task {', '.join(sorted(tasks))}" if tasks else None

    gates = [
        _gate(LOADS, new("load_failed")),
        _gate(CONTRACT, new("bad_contract")),
        _gate(TERMINATES, new("timeout")),
        _gate(CHANGES, "same calls and answers" if _acts(child) == _acts(parent) else None),
    ]
    if session.experiment.search.gates == "all":
        mine, theirs = (len(e.attempts) - len(_tasks_with(e, [OK])) for e in (child, parent))
        worse = f"it failed on {mine} tasks, its parent on {theirs}" if mine > theirs else None
        gates.append(_gate(CRASHES, worse))
    return gates


def unchanged_gates() -> list[Gate]:
    return [_gate(CHANGES, "same source")]


def _tasks_with(entry: Entry, statuses: Collection[str]) -> set[str]:
    return {key for key, attempt in entry.attempts.items() if attempt.solve.status in statuses}


def _acts(entry: Entry) -> list[object]:
    solves = [attempt.solve for attempt in entry.attempts.values()]
    return [(s.status, s.answer, [usage.key for usage in s.usage]) for s in solves]
