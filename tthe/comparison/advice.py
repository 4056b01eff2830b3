"""One piece of advice, from the gain and the cost."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Literal

from tthe.comparison.estimate import Gain, Known, judged_gain
from tthe.comparison.pairs import Basis, Comparison, Pair, Preference
from tthe.experiment import Experiment
from tthe.harness.trace import OK
from tthe.models.prices import Prices
from tthe.models.types import Usage
from tthe.store.tables import Row
from tthe.util.formatting import counted, points

Advice = Literal["ship", "keep", "label", "wait"]

SMALLEST_GAIN = 0.01
"""To ship, the whole interval must lie this far above zero."""
NEGLIGIBLE = 0.03
"""A gain or a loss of less than this counts as the same quality."""
CHEAPER = 0.8
"""At the same quality, a harness ships if it takes at most this share of the other's tokens."""


class Both(Row):
    before: float
    after: float


class Change(Row):
    task_id: str
    before: str
    after: str
    preferred: Preference
    reason: str


class Assessment(Row):
    before: str
    after: str
    basis: Basis
    tasks: int
    tasks_file: str | None
    changed: list[Change]
    unruled: int
    """Changed answers on which the judge has not ruled."""
    failed: dict[str, dict[str, int]]
    """For `before` and `after`, the solves that did not end as `ok`, by status."""
    ticks: int
    gain: Gain
    tokens_per_answer: Both
    calls_per_answer: Both
    dollars_per_answer: Both | None
    advice: Advice
    reason: str

    @property
    def awaits_judge(self) -> bool:
        """Whether it is mainly rulings that the advice lacks."""
        is_open = self.advice in ("label", "wait") and self.gain.source == "judge"
        return is_open and self.unruled > len(self.changed) / 4

    @property
    def is_worse(self) -> bool:
        """Whether `after` is worse, beyond chance and the judge's error."""
        return self.gain.high < 0


def assess(
    comparison: Comparison,
    experiment: Experiment,
    gain: Gain | None = None,
    known: Known | None = None,
) -> Assessment:
    """By the judge alone, unless a `gain` is given that rests on the `known` leads."""
    pairs, changed, prices = comparison.pairs, comparison.changed, Prices(experiment)
    gain = gain or judged_gain(pairs, {})
    tokens = _per_answer(pairs, lambda usages: sum(usage.tokens for usage in usages))
    advice, reason = advise(comparison, gain, known or {}, tokens)
    return Assessment(
        before=comparison.before,
        after=comparison.after,
        basis=comparison.basis,
        tasks=len(pairs),
        tasks_file=comparison.tasks_file,
        changed=list(map(_change, changed)),
        unruled=sum(pair.lead is None for pair in changed),
        failed={
            "before": Counter(p.before.status for p in pairs if p.before.status != OK),
            "after": Counter(p.after.status for p in pairs if p.after.status != OK),
        },
        ticks=len(known or {}) if gain.source == "ticks" else 0,
        gain=gain,
        tokens_per_answer=tokens,
        calls_per_answer=_per_answer(pairs, len),
        dollars_per_answer=prices.of("solver") and _per_answer(pairs, prices.dollars),
        advice=advice,
        reason=reason,
    )


def advise(comparison: Comparison, gain: Gain, known: Known, tokens: Both) -> tuple[Advice, str]:
    tasks = counted(len(comparison.pairs), "task")
    if comparison.before == comparison.after:
        return "keep", "The harness has not changed, so there is nothing to ship."
    if gain.high < 0:
        return (
            "keep",
            f"It loses {-100 * gain.estimate:.0f} points, and its whole interval is below zero.",
        )
    if comparison.basis == "seen" or not comparison.pairs:
        return (
            "wait",
            "It has answered no task that it was not shaped by, so nothing has tested it.",
        )
    if gain.low >= SMALLEST_GAIN:
        return "ship", f"Even the low end of the interval is a gain, on {tasks}."
    is_cheaper = tokens.after <= CHEAPER * tokens.before > 0
    if is_cheaper and gain.low > -NEGLIGIBLE:
        saved = 1 - tokens.after / tokens.before
        return "ship", f"It is as good, to within {NEGLIGIBLE:.0%}, for {saved:.0%} fewer tokens."
    if not is_cheaper and not comparison.changed:
        return "keep", f"No answer changed on {tasks}, and it is not much cheaper."
    if not is_cheaper and gain.high < NEGLIGIBLE:
        return "keep", f"It gains {points(gain.high)} points at best, and is not much cheaper."
    if _ticks_could_settle(comparison, known):
        return "label", "The gain could be nil, and a person's ticks could settle it."
    return "wait", f"The gain could be nil, and {tasks} cannot settle it."


def _ticks_could_settle(comparison: Comparison, known: Known) -> bool:
    """Whether a person could bring the interval clear of zero, by siding with the judge where it
    has a preference, and with one harness where it has none."""
    signs = {"before": -1, "after": 1}
    unknown = [pair for pair in comparison.changed if pair.key not in known]
    best, worst = (
        judged_gain(
            comparison.pairs, {p.key: signs.get(p.preferred, tie) for p in unknown} | {**known}
        )
        for tie in (1, -1)
    )
    return bool(unknown) and (best.low >= SMALLEST_GAIN or worst.high < 0)


def _change(pair: Pair) -> Change:
    return Change(
        task_id=pair.task.task_id,
        before=pair.before.answer,
        after=pair.after.answer,
        preferred=pair.preferred,
        reason=pair.reason,
    )


def _per_answer(pairs: Sequence[Pair], total: Callable[[list[Usage]], float | None]) -> Both:
    before, after = (
        (total([usage for side in sides for usage in side.usage]) or 0) / max(1, len(pairs))
        for sides in ([pair.before for pair in pairs], [pair.after for pair in pairs])
    )
    return Both(before=before, after=after)
