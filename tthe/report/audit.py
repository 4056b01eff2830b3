"""Verifying an experiment's chain of commits, and the hash of every file behind them."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial

from tthe.comparison.recorded import comparison_files, saved_comparisons
from tthe.comparison.ticks import TICKS
from tthe.errors import CheckFailed
from tthe.evolution.steps import batch_tasks, candidates_of
from tthe.harness.stored import get_harness
from tthe.runs import tables
from tthe.runs.arrivals import SERVED
from tthe.runs.history import Link, decision_files, decisions, head_of, history, links
from tthe.runs.registration import STREAM, Stream, read_registration, read_stream, registered_names
from tthe.runs.rows import Decision, Solve
from tthe.runs.stops import stop_files
from tthe.scoring.tables import GOLD_CHECKS, LABELS, SCORES
from tthe.store.segments import segments
from tthe.store.store import Store
from tthe.study.plan import find_plan
from tthe.util.values import canonical


def audit_all(store: Store, name: str) -> tuple[int, list[str]]:
    """A study's runs, and any plain run of the same name."""
    plan = find_plan(store, name)
    if plan is None:
        return audit(store, name)
    known = registered_names(store)
    runs = {run: audit(store, run) for run in (*plan.experiments, *{name}.intersection(known))}
    problems = [f"{run}: {problem}" for run, (_, found) in runs.items() for problem in found]
    return sum(count for count, _ in runs.values()), problems


def audit(store: Store, name: str) -> tuple[int, list[str]]:
    """How many batches were checked, and what is off."""
    chain: list[Link] = []
    problems = _attempt(lambda: chain.extend(links(store, name)))
    stream = read_stream(store, name)
    later = range(len(chain) + 1, len(stream))
    if not problems and any(store.partition(name, b).file(tables.COMMITS) for b in later):
        problems.append(f"batch {len(chain)}: its commit is missing, but later batches have one.")
    elif not problems and _was_scored(store, name, len(chain)):
        problems.append(f"batch {len(chain)}: its commit is missing, but it has scores.")
    for link in chain:
        found = _files(link) or [*_blobs(link), *_decision(link, stream)]
        problems += [f"batch {link.batch}: {problem}" for problem in dict.fromkeys(found)]
    decided: list[str] = []
    problems += _attempt(lambda: decided.extend(_decisions(store, name, len(chain)))) + decided
    if not problems and head_of(store, name).in_service != history(store, name).in_service:
        problems.append("Its bookmark was edited: it names another harness than its commits do.")
    problems += _side_files(store, name)
    return len(chain), list(dict.fromkeys(problems))


def _side_files(store: Store, name: str) -> Iterator[str]:
    """Those of the experiment as a whole: tasks, comparisons with their traces, ticks and stops."""
    for files in (
        segments(store, name, STREAM),
        comparison_files(store, name),
        segments(store, name, TICKS),
        stop_files(store, name),
    ):
        for file in files.names():
            yield from _attempt(partial(files.get, file))
    # An edited comparison has just been named.
    with suppress(CheckFailed):
        pairs = [pair for saved in saved_comparisons(store, name) for pair in saved.pairs]
        solves = [side for pair in pairs for side in (pair.before, pair.after)]
        yield from _records(store, solves, [key for pair in pairs for key in pair.transcripts])


def _records(store: Store, solves: Sequence[Solve], talks: Sequence[str | None]) -> Iterator[str]:
    for get, keys in (
        (partial(get_harness, store), [solve.harness for solve in solves]),
        (store.traces.get, [solve.trace for solve in solves]),
        (store.transcripts.get, talks),
    ):
        for key in filter(None, dict.fromkeys(keys)):
            yield from _attempt(partial(get, key))


def _decisions(store: Store, name: str, batches: int) -> Iterator[str]:
    files, edits = decision_files(store, name).names(), set[str]()
    for number, decision in enumerate(decisions(store, name)):
        found = _attempt(partial(get_harness, store, decision.harness))
        if decision.previous_file != (files[number - 1] if number else None):
            found.append("the decision before it is missing, or is not the one that it records.")
        if decision.after > batches:
            found.append(f"it follows {decision.after} commits, but there are {batches}.")
        edits |= {decision.harness} if decision.kind == "edit" else set()
        if decision.harness not in edits and _origin(store, name, decision) != decision.harness:
            found.append("its harness is not that of the commit that it names.")
        yield from (f"{decision.kind} {decision.harness[:12]}: {problem}" for problem in found)


def _origin(store: Store, name: str, decision: Decision) -> str:
    if decision.batch is None:
        return read_registration(store, name).seed_harness
    revisions = store.partition(name, decision.batch).revisions(tables.COMMITS)
    return tables.COMMITS.decode(revisions.get(decision.commit_file or ""))[0].committed


def _was_scored(store: Store, name: str, batch: int) -> bool:
    return store.partition(name, batch).file(SCORES) is not None


def _attempt(check: Callable[[], object]) -> list[str]:
    try:
        check()
    except CheckFailed as error:
        return [str(error)]
    return []


def _files(link: Link) -> list[str]:
    """Read afresh, not through the cache of decoded tables."""
    partition = link.partition
    every = (
        *tables.BEHIND_A_COMMIT,
        tables.CASEBOOK,
        tables.COMMITS,
        tables.SEED_TRACES,
        SERVED,
        LABELS,
        GOLD_CHECKS,
        SCORES,
    )
    reads = [partial(partition.revisions(t).get, f) for t in every if (f := partition.file(t))]
    return [problem for read in reads for problem in _attempt(read)]


def _blobs(link: Link) -> Iterator[str]:
    partition, store = link.partition, link.partition.store
    verdict, candidates = partition.one(tables.VERDICTS), partition.read(tables.CANDIDATES)
    solves = partition.read(tables.TRACES) + partition.read(tables.CANDIDATE_TRACES)
    solves += partition.find(tables.SEED_TRACES) or []
    solves += partition.find(SERVED) or []
    rulings = list(verdict.rulings)
    for table in (tables.CASES, tables.CANDIDATE_CASES):
        rulings += partition.find(table) or []
    if verdict.recheck:
        solves += verdict.recheck.solves
        rulings += verdict.recheck.rulings
    talks = [verdict.transcript, *(row.transcript for row in candidates)]
    talks += [key for ruling in rulings for key in ruling.transcripts]
    for harness in filter(None, [link.commit.committed, *(row.harness for row in candidates)]):
        yield from _attempt(partial(get_harness, store, harness))
    yield from _records(store, solves, talks)


def _decision(link: Link, stream: Stream) -> Iterator[str]:
    commit, partition = link.commit, link.partition
    if link.stale:
        yield "it is stale: an earlier batch or a rollback has since committed another harness."
    winner = candidates_of(partition).get(partition.one(tables.VERDICTS).winner)
    if winner is None or winner.harness != commit.committed:
        yield "the committed harness is not the verdict's winner."
    given = stream[link.batch] if link.batch < len(stream) else []
    for tasks in (given, batch_tasks(partition)):
        if [task.hash for task in tasks] != commit.task_hashes:
            yield "its tasks are not those that the commit records."
    fixed = read_registration(partition.store, partition.experiment).fixed_settings()
    for key, value in json.loads(commit.settings).items():
        if fixed.get(key, value) != value:
            yield f"it ran with `{key}` = {canonical(value)}, not the experiment's setting."
