"""One batch, step by step. Each step reads its inputs from the store and writes its table there."""

from collections.abc import Callable

from tthe import __version__
from tthe.errors import BadInput, CheckFailed
from tthe.evolution.candidates import Candidate, assemble, by_task
from tthe.evolution.casebook import Casebook, by_id, carried_over, earlier_cases
from tthe.evolution.judge.recheck import judge_branches
from tthe.evolution.judge.verdict import judge_by_cases
from tthe.evolution.observe import Attempt, gather_evidence, observe_harness, run_harness
from tthe.evolution.propose.branches import search_branches
from tthe.evolution.propose.search import search_cases
from tthe.evolution.review.batch import review_batch, review_late_feedback
from tthe.runs import tables
from tthe.runs.history import add_commit, due_harness
from tthe.runs.registration import prepare_stream, read_registration, row_task, stream_of, task_row
from tthe.runs.rows import INCUMBENT, CandidateRow, Case, Commit, Incoming, Pin
from tthe.runs.session import Session
from tthe.runs.spending import evolution_usage, usage_in
from tthe.store.store import Partition
from tthe.tasks.types import Task
from tthe.util.concurrency import gather
from tthe.util.values import canonical

Step = Callable[[Session, int], None]

PINNED = (*tables.BEHIND_A_COMMIT, tables.CASEBOOK)


def take_tasks(session: Session, batch: int) -> None:
    tasks = stream_of(session)[batch]
    session.partition(batch).write(tables.BATCH_TASKS, [task_row(task) for task in tasks])


def take_harness(session: Session, batch: int) -> None:
    incoming = Incoming(harness=_due(session, batch), parent_batch=batch - 1 if batch else None)
    session.partition(batch).write(tables.INCOMING, [incoming])


def observe(session: Session, batch: int) -> None:
    partition = session.partition(batch)
    harness, tasks = partition.one(tables.INCOMING).harness, _prepared_tasks(session, batch)
    attempts = observe_harness(session, harness, tasks, round_trips=_reads_round_trips(session))
    _require_runnable(session, batch, attempts)
    partition.write(tables.TRACES, [attempt.solve for attempt in attempts])


def collect_signals(session: Session, batch: int) -> None:
    """`observe` has started these already, each as soon as its task was solved."""
    partition, trips = session.partition(batch), _reads_round_trips(session)
    pairs = zip(_prepared_tasks(session, batch), partition.read(tables.TRACES), strict=True)
    evidence = gather(lambda pair: gather_evidence(session, *pair, trips), pairs)
    partition.write(tables.SIGNALS, evidence)


def review(session: Session, batch: int) -> None:
    partition = session.partition(batch)
    cases = review_batch(session, batch, _prepared_tasks(session, batch), _incumbent(partition))
    _require_working(session, batch, "judge", [c.failure or "" for c in cases if c.usage])
    partition.write(tables.CASES, cases + review_late_feedback(session, batch))


def propose(session: Session, batch: int) -> None:
    partition, tasks = session.partition(batch), _prepared_tasks(session, batch)
    incumbent, changed = _incumbent(partition), list[Case]()
    if session.experiment.reviews:
        book = earlier_cases(session, batch) | by_id(partition.read(tables.CASES))
        proposals, changed = search_cases(session, batch, tasks, incumbent, book)
    else:
        proposals = search_branches(session, batch, tasks, incumbent)
    _require_working(session, batch, "proposer", [p.row.reason for p in proposals if p.row.usage])
    children = {p.child.harness: p.child for p in reversed(proposals) if p.child}
    children.pop(incumbent.harness, None)
    attempts = [a for _, child in sorted(children.items()) for a in child.attempts.values()]
    partition.write(tables.CANDIDATE_TRACES, [attempt.solve for attempt in attempts])
    partition.write(tables.CANDIDATE_SIGNALS, [attempt.evidence for attempt in attempts])
    partition.write(tables.CANDIDATE_CASES, changed)
    partition.write(tables.CANDIDATES, [proposal.row for proposal in proposals])


def judge(session: Session, batch: int) -> None:
    partition, tasks = session.partition(batch), _prepared_tasks(session, batch)
    rows, candidates = partition.read(tables.CANDIDATES), candidates_of(partition)
    book = Casebook()
    if session.experiment.reviews:
        cases = partition.read(tables.CASES) + partition.read(tables.CANDIDATE_CASES)
        book = earlier_cases(session, batch) | by_id(cases)
        verdict, book = judge_by_cases(session, batch, tasks, rows, candidates, book)
    else:
        verdict = judge_branches(session, batch, tasks, rows, candidates)
    partition.write(tables.CASEBOOK, carried_over(book))
    partition.write(tables.VERDICTS, [verdict])


def commit(session: Session, batch: int) -> None:
    partition, candidates = session.partition(batch), candidates_of(session.partition(batch))
    verdict = partition.one(tables.VERDICTS)
    judged = {(standing.name, standing.harness) for standing in verdict.standings}
    present = {(candidate.name, candidate.harness) for candidate in candidates.values()}
    if candidates[INCUMBENT].harness != _due(session, batch):
        raise CheckFailed(
            f"Batch {batch} grew from a harness that a rollback or an earlier batch has since "
            "replaced. Run it again, with all of its assets."
        )
    if not judged <= present:
        raise _outdated(partition)
    registration = read_registration(session.store, session.experiment.name)
    record = Commit(
        incoming=candidates[INCUMBENT].harness,
        committed=candidates[verdict.winner].harness,
        winner=verdict.winner,
        reason=verdict.reason,
        task_hashes=[row.task_hash for row in partition.read(tables.BATCH_TASKS)],
        model=session.experiment.model.name,
        settings=canonical(registration.fixed_settings()),
        version=__version__,
        evidence=[Pin(table=t.name, file=partition.file(t) or "") for t in PINNED],
        reported_models=sorted({u.model for u in usage_in(partition, tables.TRACES)} - {""}),
        own_tools=session.own_tools(batch_tasks(partition)),
        rules=session.experiment.rules_text,
        feedback=sum(bool(case.feedback) for case in partition.read(tables.CASES)),
        review=_needs_review(session, partition, candidates[verdict.winner].harness),
    )
    add_commit(partition, record)
    session.notify(f"batch {batch}: committed {record.committed[:12]}. {verdict.reason}")


def warm(session: Session, batch: int, harness: str) -> None:
    """Fill the caches for a batch that is likely to start from `harness`. Writes no table."""
    prepare_stream(session)
    tasks = stream_of(session)[batch]
    attempts = observe_harness(session, harness, tasks, round_trips=_reads_round_trips(session))
    _require_runnable(session, batch, attempts)
    review_batch(session, batch, tasks, Candidate(INCUMBENT, harness, by_task(attempts)))


def solve_with_seed(session: Session, batch: int) -> None:
    """Runs with or without labels, so that scoring never has to run a harness."""
    seed = read_registration(session.store, session.experiment.name).seed_harness
    solves = gather(lambda task: run_harness(session, seed, task), _prepared_tasks(session, batch))
    session.partition(batch).write(tables.SEED_TRACES, solves)


EVOLUTION: tuple[Step, ...] = (
    take_tasks,
    take_harness,
    observe,
    collect_signals,
    review,
    propose,
    judge,
    commit,
)


def batch_tasks(partition: Partition) -> list[Task]:
    return [row_task(row) for row in partition.read(tables.BATCH_TASKS)]


def candidates_of(partition: Partition) -> dict[str, Candidate]:
    rows = partition.read(tables.CANDIDATES)
    if rows[0].harness != _incumbent(partition).harness:
        raise _outdated(partition)
    solves = partition.read(tables.TRACES) + partition.read(tables.CANDIDATE_TRACES)
    evidence = partition.read(tables.SIGNALS) + partition.read(tables.CANDIDATE_SIGNALS)
    return assemble(rows, solves, evidence)


def _incumbent(partition: Partition) -> Candidate:
    harness, evidence = partition.one(tables.INCOMING).harness, partition.read(tables.SIGNALS)
    if evidence[0].harness != harness:
        raise _outdated(partition)
    row = CandidateRow(name=INCUMBENT, harness=harness, state="incumbent")
    return assemble([row], partition.read(tables.TRACES), evidence)[INCUMBENT]


def _require_runnable(session: Session, batch: int, attempts: list[Attempt]) -> None:
    """Or the teacher would be paid to review blank answers."""
    statuses, last = {attempt.solve.status for attempt in attempts}, attempts[-1].solve
    if session.experiment.agent and batch == 0 and statuses <= {"load_failed", "bad_contract"}:
        raise BadInput(f"The agent cannot be run ({last.status}):\n{last.detail}")


def _require_working(session: Session, batch: int, role: str, endings: list[str]) -> None:
    """Before the table is written, so that the same command resumes once the server is mended."""
    if endings and all(why.startswith(("rejected:", "context_overflow:")) for why in endings):
        earlier = evolution_usage(map(session.partition, range(batch)))
        if not any(usage.role == role and usage.output_tokens for usage in earlier):
            raise BadInput(f"The {role} has never worked ({endings[0]}). Check its endpoint.")


def _needs_review(session: Session, partition: Partition, harness: str) -> bool:
    """Materializing a commit again must neither release it nor take it out of service."""
    for earlier in partition.find(tables.COMMITS) or ():
        if earlier.committed == harness:
            return earlier.review
    return session.experiment.commit == "review"


def _due(session: Session, batch: int) -> str:
    harness = due_harness(session.store, session.experiment.name, batch)
    if harness is None:
        raise CheckFailed(f"Batch {batch} must wait: batch {batch - 1} has no current commit.")
    return harness


def _outdated(partition: Partition) -> CheckFailed:
    return CheckFailed(
        f"The tables of batch {partition.batch} come from different harnesses. "
        "Materialize all of its assets again."
    )


def _prepared_tasks(session: Session, batch: int) -> list[Task]:
    prepare_stream(session)
    return batch_tasks(session.partition(batch))


def _reads_round_trips(session: Session) -> bool:
    search = session.experiment.search
    return not session.experiment.reviews and search.rounds > 0 and search.evidence != "answers"
