"""One run as a whole. It may still be running."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from tthe.errors import BadInput
from tthe.experiment import Experiment
from tthe.harness.files import NOTES, Harness
from tthe.harness.stored import get_harness
from tthe.models.roles import endpoint_of
from tthe.report.cost import Cost, Paid, cost_of, paid_by
from tthe.report.decision import Outlook, outlook_of
from tthe.report.facts import Facts, Intervals, facts_of, intervals_of
from tthe.report.policies import Policy, policies_of
from tthe.report.subject import Subject
from tthe.report.troubles import Troubles, all_troubles
from tthe.runs import tables
from tthe.runs.arrivals import ARRIVALS
from tthe.runs.digests import SHORT_RUN, code_of, merged
from tthe.runs.folders import write_whole
from tthe.runs.history import history
from tthe.runs.registration import Stream, read_registration, read_stream
from tthe.runs.stops import Stop, last_stop
from tthe.scoring.summary import Digest, Summary, digest_of, summary_of
from tthe.scoring.tables import HEADLINE, LABELS, SCORES
from tthe.store.segments import segments
from tthe.store.store import GOLD_AREA
from tthe.store.tables import Row, Table
from tthe.util.formatting import counted
from tthe.util.values import Json, digest

PRICING: Json = {"model": True, "budget": {"prices"}}
LAST_WRITTEN: tuple[Table[Any], ...] = (tables.COMMITS, tables.SEED_TRACES, LABELS, SCORES)
"""A change to any other table of a batch counts only once it has reached one of these."""


class RunIntervals(Row):
    overall: Intervals
    batches: list[Intervals]
    """One for each batch that has a current commit."""


class SignalCount(Row):
    """Over every answer that was examined. It needs no labels."""

    name: str
    passed: int
    failed: int
    unchecked: int


class Learned(Row):
    """The final harness, beside the seed."""

    seed_lines: int
    lines: int
    files: list[str]
    notes: str
    examples: int


class Overview(Summary):
    setup: list[str]
    method: str
    """The search's settings, in the paper's terms."""
    replayed: bool
    live: bool
    tasks: int
    planned_batches: int
    stop: Stop | None
    unscored: list[int]
    """The current batches whose scoring has not run, or is out of date."""
    seed_harness: str
    final_harness: str
    graded: bool
    """Whether any score lies between 0 and 1."""
    disputes: int
    proposals: dict[str, int]
    troubles: Troubles
    comparison: Outlook
    intervals: RunIntervals
    policies: list[Policy]
    learned: Learned
    signal_counts: list[SignalCount]
    cost: Cost
    paid: Paid | None = None
    """None where the run shares its account, or another home paid."""


def read_run(subject: Subject) -> Overview:
    run, paid = _kept(subject), paid_by(subject.home, subject.experiment)
    return run.model_copy(update={"paid": paid if paid and paid.account == subject.name else None})


def _kept(subject: Subject) -> Overview:
    """That of a long run is kept in the home, until a file that it rests on is added."""
    store, name = subject.store, subject.name
    if store.partition(name, SHORT_RUN).file(tables.COMMITS) is None:
        return _from_store(subject)
    folders = [f"experiments/{name}", f"{GOLD_AREA}/experiments/{name}"]
    folders += [f"{t.area}/{t.name}/experiment={name}" for t in LAST_WRITTEN]
    files = [store.files.fs.find(f"{store.files.root}/{folder}") for folder in folders]
    settings = subject.experiment.model_dump(mode="json", include=PRICING)
    key = digest(code_of(Overview), store.files.url, files, settings)
    file = subject.home.state / "overviews" / name
    with suppress(OSError, ValueError):
        found, _, text = file.read_text(encoding="utf-8").partition("\n")
        if found == key:
            return Overview.model_validate_json(text)
    run = _from_store(subject)
    with suppress(BadInput):
        write_whole(file, f"{key}\n{run.model_dump_json()}")
    return run


def _from_store(subject: Subject) -> Overview:
    store, name = subject.store, subject.name
    past, registration = history(store, name), read_registration(store, name)
    chain, experiment = past.links, registration.experiment
    # One batch at a time, so that each of its tables is decoded once.
    digests, facts = [], []
    for link in chain:
        digests.append(digest_of(link))
        facts += [] if link.stale else [facts_of(link, digests[-1])]
    current, summary = digests[: len(facts)], summary_of(store, name, past, digests)
    seed, final, stream = registration.seed_harness, past.head.harness, read_stream(store, name)
    return Overview(
        **vars(summary),
        setup=_setup(experiment, stream),
        method=_method(experiment),
        replayed=experiment.model.provider == "replay",
        live=bool(segments(store, name, ARRIVALS).names()),
        tasks=sum(found.summary.tasks for found in current),
        planned_batches=len(stream),
        stop=last_stop(store, name, len(chain)),
        unscored=[found.summary.batch for found in current if not found.is_scored],
        seed_harness=seed,
        final_harness=final,
        graded=any(found.graded for found in facts),
        disputes=sum(found.disputes for found in facts),
        proposals=sum((Counter(found.summary.proposals) for found in current), Counter[str]()),
        troubles=all_troubles([found.troubles for found in facts]),
        comparison=outlook_of(subject, past, current),
        intervals=_intervals(current, facts),
        policies=policies_of(store, chain, final, seed),
        learned=_learned(get_harness(store, seed), get_harness(store, final)),
        signal_counts=_signal_counts(facts),
        cost=cost_of(digests, merged(found.seed_spending for found in facts), subject.experiment),
    )


def _intervals(digests: Sequence[Digest], facts: Sequence[Facts]) -> RunIntervals:
    scores = {str(k): {t: s for d in digests for t, s in d.scores[k].items()} for k in HEADLINE}
    groups = {task: group for found in facts for task, group in found.groups.items()}
    return RunIntervals(overall=intervals_of(scores, groups), batches=[f.intervals for f in facts])


def _setup(experiment: Experiment, stream: Stream) -> list[str]:
    solver, teacher = (endpoint_of(experiment.model, role).name for role in ("solver", "judge"))
    tasks = counted(sum(map(len, stream)), "task")
    return [
        f"{tasks} in {counted(len(stream), 'batch')}",
        f"domain {experiment.domain}",
        f"model {solver}",
        *[f"judge {teacher}"] * (teacher != solver),
        *["with your rules"] * bool(experiment.rules),
    ]


def _method(experiment: Experiment) -> str:
    search, judge = experiment.search, experiment.judge
    return (
        f"Preset {experiment.preset}. Batches of B={search.batch_size} tasks, G={search.branches} "
        f"branches and R={search.rounds} rounds. Judge {judge.kind}, pool {judge.pool}."
        + " The harness is reset each batch."
        * search.reset
    )


def _learned(seed: Harness, final: Harness) -> Learned:
    return Learned(
        seed_lines=seed.lines,
        lines=final.lines,
        files=list(final.code),
        notes=final.files.get(NOTES, ""),
        examples=final.examples.count("\n"),
    )


def _signal_counts(facts: Sequence[Facts]) -> list[SignalCount]:
    counts = Counter[tuple[str, bool | None]]()
    for name, passed, count in (signal for found in facts for signal in found.signals):
        counts[name, passed] += count
    return [
        SignalCount(
            name=name,
            passed=counts[name, True],
            failed=counts[name, False],
            unchecked=counts[name, None],
        )
        for name in sorted({name for name, _ in counts})
    ]
