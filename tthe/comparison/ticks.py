"""A person's ticks. They are labels, and lie in the store's gold area."""

from collections.abc import Sequence
from typing import Literal

from tthe.comparison.advice import Assessment, assess
from tthe.comparison.correction import corrected_gain
from tthe.comparison.estimate import Known
from tthe.comparison.pairs import Comparison, Pair, Side
from tthe.experiment import Experiment
from tthe.store.segments import read_segments
from tthe.store.store import GOLD_AREA, Store
from tthe.store.tables import Row, Table
from tthe.util.values import digest

Better = Literal["A", "B", "both", "neither"]


class Tick(Row):
    key: str
    """Of the pair: the task and the two answers that the person saw."""
    task_id: str
    better: Better


TICKS = Table("ticks", Tick, f"{GOLD_AREA}/experiments")


def read_ticks(store: Store, name: str) -> dict[str, Tick]:
    """By key. A later tick overrules an earlier one."""
    return {tick.key: tick for ticks in read_segments(store, name, TICKS) for tick in ticks}


def blinded(pair: Pair) -> list[Side]:
    """Answers A and B, in an order that says nothing of which harness gave which."""
    return sorted((pair.before, pair.after), key=lambda side: digest(pair.key, side.answer))


def ticked_leads(store: Store, name: str, pairs: Sequence[Pair]) -> Known:
    ticks = read_ticks(store, name)
    ticked = [pair for pair in pairs if ticks and pair.changed and pair.key in ticks]
    return {pair.key: _lead(pair, ticks[pair.key].better) for pair in ticked}


def assess_with_ticks(store: Store, comparison: Comparison, experiment: Experiment) -> Assessment:
    known = ticked_leads(store, experiment.name, comparison.pairs)
    gain = corrected_gain(comparison.pairs, known, experiment.seed)
    return assess(comparison, experiment, gain, known)


def _lead(pair: Pair, better: Better) -> float:
    if better in ("both", "neither"):
        return 0
    return 1 if blinded(pair)["AB".index(better)].answer == pair.after.answer else -1
