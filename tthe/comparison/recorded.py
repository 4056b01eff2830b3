"""The comparisons that the store holds: those that were asked for, and the stream's own."""

from collections.abc import Iterator, Sequence

from tthe.comparison.choosing import Trial, choose
from tthe.comparison.pairs import Comparison, Pair, Side
from tthe.runs import tables
from tthe.runs.digests import digested
from tthe.runs.history import History, Link
from tthe.runs.registration import read_stream
from tthe.runs.rows import Ruling, Solve
from tthe.store.store import Partition, Store
from tthe.store.tables import Revisions, Row, Table

COMPARISONS = Table("comparisons", Comparison, "experiments")


class BatchPairs(Row):
    pairs: list[Pair]


def comparison_files(store: Store, name: str) -> Revisions:
    return Revisions(store.files, f"experiments/{name}/comparisons", ".parquet")


def save_comparison(store: Store, name: str, comparison: Comparison) -> None:
    comparison_files(store, name).add(COMPARISONS.encode([comparison]))


def saved_comparisons(store: Store, name: str) -> Iterator[Comparison]:
    """The latest first."""
    files = comparison_files(store, name)
    return (COMPARISONS.decode(files.get(file))[0] for file in reversed(files.names()))


def latest_comparison(store: Store, name: str, past: History) -> Comparison:
    """The seed against the final harness, from the store alone."""
    before, after, commits = past.releases[0].harness, past.head.harness, len(past.chain)
    for saved in saved_comparisons(store, name):
        if saved.commits < commits:
            break
        if (saved.before, saved.after) == (before, after):
            return saved
    basis, trials = choose(past, read_stream(store, name)[:commits], before, after)
    pairs = list(filter(None, recorded_pairs(past, before, trials)))
    return Comparison(before=before, after=after, basis=basis, pairs=pairs, commits=commits)


def recorded_pairs(past: History, before: str, trials: Sequence[Trial]) -> list[Pair | None]:
    """None where the task's batch did not run both harnesses."""
    wanted = {(trial.batch, trial.after) for trial in trials}
    pairs = {
        (batch, pair.task.task_id): pair
        for batch, after in wanted
        if batch is not None
        for pair in _batch_pairs(past.chain[batch], before, after)
    }
    return [pairs.get((-1 if t.batch is None else t.batch, t.task.id)) for t in trials]


def _batch_pairs(link: Link, before: str, after: str) -> list[Pair]:
    def read() -> BatchPairs:
        return BatchPairs(pairs=list(_read_pairs(link.partition, before, after)))

    return digested(link, BatchPairs, read, [tables.SEED_TRACES], [before, after]).pairs


def _read_pairs(partition: Partition, before: str, after: str) -> Iterator[Pair]:
    solves = (partition.find(tables.SEED_TRACES) or []) + partition.read(tables.TRACES)
    found, cases = partition.read(tables.SIGNALS), partition.find(tables.CASES) or []
    if not {before, after} <= {solve.harness for solve in solves}:
        solves += partition.read(tables.CANDIDATE_TRACES)
        found += partition.read(tables.CANDIDATE_SIGNALS)
        cases += partition.find(tables.CANDIDATE_CASES) or []
    solved = {(solve.harness, solve.task_id): solve for solve in solves}
    evidence = {(row.task_id, solved[row.harness, row.task_id].answer): row for row in found}
    rulings: dict[str, Ruling] = {r.task_id: r for r in partition.one(tables.VERDICTS).rulings}
    rulings |= {case.task_id: case for case in cases if case.beliefs}

    def side(solve: Solve) -> Side:
        row = evidence.get((solve.task_id, solve.answer))
        return Side(**vars(solve), outcome=row and row.outcome, shown=row.shown if row else "")

    for task in partition.read(tables.BATCH_TASKS):
        first, second = (solved.get((harness, task.task_id)) for harness in (before, after))
        if first and second:
            pair, ruling = (
                Pair(task=task, before=side(first), after=side(second)),
                rulings.get(task.task_id),
            )
            yield pair.with_ruling(ruling) if ruling else pair
