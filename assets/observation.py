"""Running harnesses on the batch, and the proxy signals on their answers."""

from typing import Any

from tthe.assets import measurements
from tthe.assets.checks import Checks
from tthe.assets.intake import batch_tasks, incoming_harness
from tthe.assets.metadata import as_table, tally, tokens
from tthe.assets.stage import Metadata, stage
from tthe.evolution import steps
from tthe.runs.tables import SEED_TRACES, SIGNALS, TRACES
from tthe.store.store import Partition
from tthe.store.tables import Table

MARKS = {True: "passed", False: "failed", None: "unchecked"}


def _solves(partition: Partition, table: Table[Any]) -> Metadata:
    rows = partition.read(table)
    answers = as_table({"task": r.task_id, "status": r.status, "answer": r.answer} for r in rows)
    return {
        "statuses": tally(r.status for r in rows),
        "answers": answers,
        **tokens(partition, table),
    }


@stage(
    steps.observe,
    TRACES,
    "evolution",
    after=[incoming_harness],
    checks=[Checks("traces", measurements.trace_counts)],
)
def traces(partition: Partition) -> Metadata:
    """The incoming harness on each task: every prompt, reply, tool call and error."""
    return _solves(partition, TRACES)


@stage(steps.collect_signals, SIGNALS, "evolution", after=[traces])
def proxy_signals(partition: Partition) -> Metadata:
    """Evidence on each answer that needs no label."""
    signals = [signal for row in partition.read(SIGNALS) for signal in row.signals]
    tallies = {
        name: tally(MARKS[signal.passed] for signal in signals if signal.name == name)
        for name in sorted({signal.name for signal in signals})
    }
    return {**tallies, **tokens(partition, SIGNALS)}


@stage(steps.solve_with_seed, SEED_TRACES, "measurement", after=[batch_tasks])
def seed_traces(partition: Partition) -> Metadata:
    """The seed harness on each task, as the baseline."""
    return _solves(partition, SEED_TRACES)
