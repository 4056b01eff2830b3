"""Measuring a child for the gates. Their rules are the suites of `tthe.expectations`."""

import symtable
import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tthe.evolution.candidates import Candidate
from tthe.evolution.propose.copying import copied
from tthe.expectations.candidates import Measurements, gate_candidate
from tthe.harness.files import MAIN, NOTES, Harness
from tthe.harness.trace import OK
from tthe.runs.rows import Gate
from tthe.runs.session import Session
from tthe.tasks.types import Task

# Not `catch_warnings`, which threads cannot share.
warnings.filterwarnings("ignore", module="harness$")

COMPILED_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class Measured:
    values: Measurements = field(default_factory=Measurements)
    notes: Mapping[str, str] = field(default_factory=dict)

    def plus(self, **columns: tuple[Any, str]) -> "Measured":
        """Each column comes with what to say if its check fails."""
        values = replace(self.values, **{name: value for name, (value, _) in columns.items()})
        return Measured(values, {**self.notes, **{k: note for k, (_, note) in columns.items()}})

    def gates(self, session: Session) -> list[Gate]:
        notes = {column: note for column, note in self.notes.items() if note}
        return [
            Gate(name=f.name, passed=f.passed, detail=f.detail, blocking=f.blocking)
            for f in gate_candidate(session.experiment.checks, self.values, notes)
        ]


def objection(gates: Sequence[Gate]) -> str | None:
    return "; ".join(f"{gate.name}: {gate.detail}" for gate in gates if gate.blocking) or None


def syntax_error(name: str, source: str) -> str | None:
    """Compiling runs none of the harness, so it is safe on the host."""
    try:
        compile(
            source[:COMPILED_CHARACTERS].removeprefix("\ufeff"), name, "exec", dont_inherit=True
        )
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        return f"{type(error).__name__}: {error}"
    return None


def defines_solve(source: str) -> bool:
    table = symtable.symtable(source[:COMPILED_CHARACTERS].removeprefix("\ufeff"), MAIN, "exec")
    return "solve" in table.get_identifiers()


def form_problem(source: str) -> str | None:
    """Why `source` is no harness, if that shows without running it."""
    if error := syntax_error(MAIN, source):
        return f"loads: {error}"
    return None if defines_solve(source) else "keeps_contract: it defines no `solve(task, ctx)`"


def unrun(
    session: Session, child: Harness, parent: Harness, tasks: Sequence[Task], answers: Iterable[str]
) -> Measured:
    """What can be told without running the child. `tasks` and `answers` are what was shown."""
    written = {name: text for name, text in child.code.items() if text != parent.files.get(name)}
    errors = (syntax_error(name, text) for name, text in written.items() if name.endswith(".py"))
    error = next(filter(None, errors), "")
    measured = Measured().plus(
        source=(child.listing(), ""),
        lines=(child.lines, ""),
        characters=(max(map(len, written.values()), default=0), ""),
        compiles=(not error, error),
    )
    if error:
        return measured
    if not session.experiment.agent:
        found = defines_solve(child.files[MAIN])
        measured = measured.plus(has_solve=(found, "it defines no `solve(task, ctx)`"))
    if session.experiment.search.gates != "all":
        return measured
    inherited = [parent.files[name] for name in written if name in parent.files]
    common = "\n".join(sorted({session.domain.background(task) for task in tasks}))
    held = copied(written.values(), inherited, tasks, answers, common)
    return _sized(session, measured, child, parent).plus(
        named_task_ids=(len(held.task_ids), f"it names task {', '.join(held.task_ids)}"),
        copied_task_words=_quoted("task text", held.from_task),
        whole_task_words=_quoted("task text", held.whole_task),
        copied_answer_words=_quoted("part of an answer", held.from_answer),
        whole_answer_words=_quoted("part of an answer", held.whole_answer),
    )


def most_lines(session: Session) -> int:
    return session.seed.lines + session.experiment.search.added_lines


def _sized(session: Session, measured: Measured, child: Harness, parent: Harness) -> Measured:
    """A parent that is over a bound already may keep its size."""
    if not session.experiment.reviews:
        return measured
    allowed = max(most_lines(session), parent.lines)
    notes, inherited = (len(harness.files.get(NOTES, "")) for harness in (child, parent))
    return measured.plus(
        spare_lines=(allowed - child.lines, f"it has {child.lines} lines of {allowed} allowed"),
        notes_characters=(notes if notes > inherited else None, ""),
    )


def _quoted(what: str, words: list[str]) -> tuple[int, str]:
    return len(words), f'it holds {what}: "{" ".join(words[:20])}"'


def observed(session: Session, measured: Measured, child: Candidate, parent: Candidate) -> Measured:
    """A failure that the parent has on the same task is not the child's doing."""

    def new(status: str) -> tuple[int, str]:
        tasks = _tasks_with(child, [status]) - _tasks_with(parent, [status])
        return len(tasks), f"{status} on task {', '.join(sorted(tasks))}"

    count = len(child.attempts)
    measured = measured.plus(
        tasks=(count, ""),
        new_load_failures=new("load_failed"),
        new_bad_contracts=new("bad_contract"),
        new_timeouts=new("timeout"),
        changed=(_acts(child) != _acts(parent), "same calls and answers"),
        tokens_per_answer=(child.tokens / count, ""),
        parent_tokens_per_answer=(parent.tokens / count, ""),
    )
    if session.experiment.search.gates != "all":
        return measured
    mine, theirs = (count - len(_tasks_with(candidate, [OK])) for candidate in (child, parent))
    worse = f"it failed on {mine} tasks, its parent on {theirs}"
    return measured.plus(failures=(mine, worse), parent_failures=(theirs, worse))


def _tasks_with(candidate: Candidate, statuses: Collection[str]) -> set[str]:
    return {key for key, attempt in candidate.attempts.items() if attempt.solve.status in statuses}


def _acts(candidate: Candidate) -> list[object]:
    solves = [attempt.solve for attempt in candidate.attempts.values()]
    return [(s.status, s.answer, [usage.key for usage in s.usage]) for s in solves]
