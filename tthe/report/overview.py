"""One run as a whole. It may still be running."""

from collections import Counter
from collections.abc import Sequence

from tthe.experiment import Experiment
from tthe.harness.files import EXAMPLES, NOTES, Harness
from tthe.harness.stored import get_harness
from tthe.models.roles import endpoint_of
from tthe.report.cost import Cost, Paid, cost_of, paid_by
from tthe.report.decision import Outlook, outlook_of
from tthe.report.policies import Policy, policies_of
from tthe.report.subject import Subject
from tthe.report.troubles import Troubles, troubles_of
from tthe.runs import tables
from tthe.runs.arrivals import ARRIVALS, segments
from tthe.runs.history import Link, history, links
from tthe.runs.registration import Stream, read_registration, read_stream
from tthe.runs.stops import Stop, last_stop
from tthe.scoring.score import current_scores
from tthe.scoring.summary import Summary, summarize
from tthe.store.tables import Row
from tthe.study.runs import RunIntervals, run_intervals
from tthe.util.formatting import counted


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
    run, paid = _from_store(subject), paid_by(subject.home, subject.experiment)
    return run.model_copy(update={"paid": paid if paid and paid.account == subject.name else None})


def _from_store(subject: Subject) -> Overview:
    store, name = subject.store, subject.name
    summary, registration = summarize(store, name), read_registration(store, name)
    chain, past = list(links(store, name))[: len(summary.batches)], history(store, name)
    current, experiment = [link for link in chain if not link.stale], registration.experiment
    scores = {link.batch: current_scores(link.partition) or [] for link in current}
    seed, final, stream = registration.seed_harness, past.head.harness, read_stream(store, name)
    return Overview(
        **vars(summary),
        setup=_setup(experiment, stream),
        method=_method(experiment),
        replayed=experiment.model.provider == "replay",
        live=bool(segments(store, name, ARRIVALS).names()),
        tasks=sum(len(link.commit.task_hashes) for link in current),
        planned_batches=len(stream),
        stop=last_stop(store, name, len(chain)),
        unscored=[batch for batch, rows in scores.items() if not rows],
        seed_harness=seed,
        final_harness=final,
        graded=any(0 < (row.gold_score or 0) < 1 for rows in scores.values() for row in rows),
        disputes=sum(len(link.partition.one(tables.VERDICTS).rulings) for link in current),
        proposals=sum((Counter(batch.proposals) for batch in summary.batches), Counter[str]()),
        troubles=troubles_of(store, current),
        comparison=outlook_of(subject, past),
        intervals=run_intervals(store, name),
        policies=policies_of(store, chain, final, seed),
        learned=_learned(get_harness(store, seed), get_harness(store, final)),
        signal_counts=_signal_counts(current),
        cost=cost_of(chain, subject.experiment),
    )


def _setup(experiment: Experiment, stream: Stream) -> list[str]:
    solver, teacher = (endpoint_of(experiment.model, role).name for role in ("solver", "judge"))
    tasks = counted(sum(map(len, stream)), "task")
    return [
        f"{tasks} in {counted(len(stream), 'batch')}",
        f"domain {experiment.domain}",
        f"model {solver}",
        *[f"judge {teacher}"] * (teacher != solver),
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
        examples=final.files.get(EXAMPLES, "").count("\n"),
    )


def _signal_counts(chain: Sequence[Link]) -> list[SignalCount]:
    counts = Counter(
        (signal.name, signal.passed)
        for link in chain
        for table in (tables.SIGNALS, tables.CANDIDATE_SIGNALS)
        for row in link.partition.read(table)
        for signal in row.signals
    )
    return [
        SignalCount(
            name=name,
            passed=counts[name, True],
            failed=counts[name, False],
            unchecked=counts[name, None],
        )
        for name in sorted({name for name, _ in counts})
    ]
