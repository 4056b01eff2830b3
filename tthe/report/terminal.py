"""What `tthe show` prints. Each view gives its JSON document and its text."""

import textwrap
from collections.abc import Iterator, Sequence

from tthe.errors import BadInput
from tthe.evolution.observe import read_trace
from tthe.experiment import Experiment
from tthe.harness.stored import get_harness
from tthe.home import Home
from tthe.report import text
from tthe.report.batch import batch_detail, task_details
from tthe.report.conclusion import run_conclusion
from tthe.report.lineage import find_edit, find_harness, find_link
from tthe.report.next_step import Step
from tthe.report.overview import read_run
from tthe.report.study import study_conclusion, study_paid
from tthe.report.subject import Subject, command_words, run_subject
from tthe.report.summary import study_text, summary_text
from tthe.runs.history import Link, history, links
from tthe.runs.tables import BATCH_TASKS
from tthe.study.result import study_result
from tthe.util.formatting import columns, percent
from tthe.util.values import Json

View = tuple[Json, str]


def _joined(*parts: str | None) -> str:
    return "\n\n".join(filter(None, parts))


def _chain(subject: Subject) -> list[Link]:
    return list(links(subject.store, subject.sole_run()))


def show_study(subject: Subject) -> View:
    study, paid = study_result(subject.store, subject.name), study_paid(subject)
    runs = [read_run(subject.narrowed(name)) for name in subject.runs]
    conclusion = study_conclusion(study, runs, paid)
    notes = [note for note in conclusion.notes if note not in study.notes]
    hint = f"To see one run, add --run and one of {', '.join(subject.runs)}."
    own = {"runs": subject.runs, "paid": paid and paid.model_dump()}
    document = {**study.model_dump(), **own, "conclusion": conclusion.model_dump()}
    parts = [
        study_text(study),
        text.spends([*paid.roles, paid.total], "paid") if paid else "",
        *notes,
    ]
    return document, _joined(conclusion.headline, *parts, hint)


def show_run(subject: Subject) -> View:
    run = read_run(subject)
    conclusion = run_conclusion(subject, run)
    parts = [summary_text(run), *text.run_sections(run)] if run.batches else []
    document = {**run.model_dump(), "conclusion": conclusion.model_dump()}
    return document, _joined(text.decision(conclusion), text.notes(conclusion), *parts)


def after_run(
    home: Home, experiment: Experiment, wanted: str, overrides: Sequence[str] = ()
) -> View:
    """What `run` ends with. `wanted` and `overrides` are how the user named the experiment."""
    subject = run_subject(home, experiment, command_words(wanted, overrides))
    run = read_run(subject)
    conclusion = run_conclusion(subject, run)
    document = {
        **run.model_dump(),
        "notes": conclusion.notes,
        "conclusion": conclusion.model_dump(),
    }
    report = Step.of("To see every changed answer:", "report", *subject.wanted)
    parts = [summary_text(run), text.cost(run), text.notes(conclusion), text.decision(conclusion)]
    return document, f"{_joined(*parts)}\n{report}"


def show_batch(subject: Subject, number: int) -> View:
    batch = batch_detail(find_link(_chain(subject), number))
    return batch.model_dump(), _joined(*text.batch_sections(batch))


def show_candidate(subject: Subject, batch: int | None, wanted: str) -> View:
    chain, store = _chain(subject), subject.store
    number, slash, name = wanted.partition("/")
    if batch is None and slash and number.isdecimal():
        batch, wanted = int(number), name
    if batch is None or wanted == "seed":
        named = find_harness(chain, history(store, subject.sole_run()), wanted)
        edit, harness = named.edit, named.harness or None
    else:
        edit = find_edit(find_link(chain, batch), wanted)
        harness = edit.candidate.harness
    source = get_harness(store, harness).listing() if harness else None
    listing = source and f"Source ({harness}):\n{source.rstrip()}"
    if edit is None:
        return {"harness": harness, "source": source}, _joined(listing)
    row = next(c for c in batch_detail(edit.link).candidates if c.name == edit.candidate.name)
    document = {**row.model_dump(), "batch": edit.link.batch, "source": source}
    return document, _joined(*text.candidate_sections(edit.link, row), listing)


def show_task(subject: Subject, task_id: str, batch: int | None, wanted: str | None) -> View:
    chain = _chain(subject)
    link = _link_of(chain if batch is None else [find_link(chain, batch)], task_id)
    task = next(task for task in task_details(link) if task.task_id == task_id)
    name = (wanted or link.commit.winner).removeprefix(f"{link.batch}/")
    if name not in task.cells:
        raise BadInput(f"Task {task_id} has no trace of `{name}`. It has {', '.join(task.cells)}.")
    cell = task.cells[name]
    trace = read_trace(subject.store, cell.trace)
    answers = columns(
        ["candidate", "status", "outcome", "answer"],
        (
            [key, c.status, text.cell_text(c), textwrap.shorten(c.answer, 70, placeholder=" ...")]
            for key, c in task.cells.items()
        ),
    )

    def sections() -> Iterator[str | None]:
        yield f"Task {task_id}, in batch {link.batch}{' (stale)' * link.stale}\n{task.prompt}"
        yield task.gold and f"Gold: {task.gold}"
        yield task.fault and f"Left out of every score: {task.fault}"
        yield answers
        score = "" if cell.score is None else f", scored {percent(cell.score)}"
        yield f"# Trace of {name}: {cell.status}, {cell.tokens:,} tokens{score}"
        yield from (trace.steps(), trace.detail, f"## answer\n{cell.answer}")
        yield cell.shown and f"## outcome\n{cell.shown}"
        yield text.checks("signal", [(s.name, s.passed, s.detail) for s in cell.signals])

    document = {**task.model_dump(), "batch": link.batch, "candidate": name}
    return {**document, "trace": trace.model_dump()}, _joined(*sections())


def _link_of(chain: Sequence[Link], task_id: str) -> Link:
    for link in chain:
        if any(row.task_id == task_id for row in link.partition.read(BATCH_TASKS)):
            return link
    where = f"Batch {chain[0].batch} has no" if len(chain) == 1 else "No committed batch has a"
    raise BadInput(f"{where} task `{task_id}`. `tthe show EXP --batch N` lists a batch's tasks.")
