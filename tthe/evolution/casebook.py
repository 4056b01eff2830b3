"""The cases that add up over batches, and the examples that a harness may draw from them."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from tthe.harness import nearest
from tthe.harness.agent_folder import examples_place, nearest_module
from tthe.harness.files import EXAMPLES, NEAREST, Harness
from tthe.runs import tables
from tthe.runs.registration import row_task
from tthe.runs.rows import Case, Ledger
from tthe.runs.session import Session
from tthe.store.store import Partition

Casebook = dict[str, Case]
"""By task id, oldest first."""

KEPT_CASES = 2000
KEPT_CHARACTERS = 4_000_000
"""Evolution works with the latest cases, so that a batch's time does not grow with the stream."""
KEPT_ANSWERS = 12
CONFIDENT = 0.75
EXAMPLE_CHARACTERS = 8000

CALLS_CTX = re.compile(r"\.examples\(")


def _before(session: Session, batch: int) -> Partition | None:
    if batch == 0 or session.experiment.search.reset:
        return None
    partition = session.partition(batch - 1)
    return partition.as_of(partition.one(tables.COMMITS))


def earlier_cases(session: Session, batch: int) -> Casebook:
    before = _before(session, batch)
    return by_id((before and before.find(tables.CASEBOOK)) or ())


def earlier_ledger(session: Session, batch: int) -> Ledger:
    before = _before(session, batch)
    return (before and before.one(tables.VERDICTS).ledger) or Ledger()


def by_id(cases: Iterable[Case]) -> Casebook:
    return {case.task_id: case for case in cases}


def carried_over(book: Casebook) -> list[Case]:
    """What the next batch starts from. What a ruling cost stays in the batch that paid for it."""
    kept: list[Case] = []
    room = KEPT_CHARACTERS
    for case in list(book.values())[: -KEPT_CASES - 1 : -1]:
        beliefs = [
            belief
            for place, belief in enumerate(case.beliefs)
            if place == 0 or belief is case.best or len(case.beliefs) - place <= KEPT_ANSWERS
        ]
        room -= len(case.task.prompt) + sum(len(belief.answer) for belief in beliefs)
        if room < 0:
            break
        spent: dict[str, object] = {"usage": [], "transcripts": [], "failure": None}
        kept.append(case.model_copy(update={"beliefs": beliefs, **spent}))
    return kept[::-1]


def uses_examples(session: Session, harness: Harness) -> bool:
    module = nearest_module(session.experiment)
    spellings = re.escape(module) + r"|\.+nearest" * ("." in module)
    imports = re.compile(rf"^\s*(import|from) ({spellings})\b", re.MULTILINE)
    pattern = imports if session.experiment.agent else CALLS_CTX
    return any(pattern.search(text) for name, text in harness.code.items() if name.endswith(".py"))


def with_examples(session: Session, harness: Harness, cases: Sequence[Case]) -> Harness:
    """Only code that reads examples carries them, so that other harnesses keep their hash."""
    seed, place = session.seed.files, examples_place(session.experiment)
    examples, finder = place + EXAMPLES, place + NEAREST
    if not uses_examples(session, harness):
        return harness.edited({name: seed.get(name) for name in (examples, finder)})
    lines = dict.fromkeys([*seed.get(examples, "").split("\n"), *map(example_line, cases)])
    files = {examples: "".join(f"{line}\n" for line in lines if line)}
    if session.experiment.agent:
        files[finder] = seed.get(finder) or Path(nearest.__file__).read_text(encoding="utf-8")
    return harness.edited(files)


def example_line(case: Case) -> str:
    best, task = case.best, case.task
    if not best or best.belief < CONFIDENT or len(task.prompt + best.answer) > EXAMPLE_CHARACTERS:
        return ""
    row = {"task_id": task.task_id, "group": task.group, "prompt": row_task(task).text}
    return json.dumps({**row, "answer": best.answer}, ensure_ascii=False)
