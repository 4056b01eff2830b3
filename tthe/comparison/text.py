"""A comparison in words."""

import textwrap
from collections import Counter

from tthe.comparison.advice import Assessment
from tthe.comparison.estimate import Gain
from tthe.util.formatting import columns, counted, money, percent, points

CHANGES_SHOWN = 10
SIDES = ("before", "after")
BASES = {
    "unseen": "that shaped neither harness",
    "prequential": "each answered by the harness of the time, before it had learned from them "
    "(the prequential comparison)",
    "seen": "that shaped the new harness, which flatters it",
}
SOURCES = {
    "judge": "The judge's estimate of the gain",
    "ticks": "The judge's estimate of the gain, corrected by your ticks,",
    "labels": "The gain against your labels",
}


def gain_sentence(gain: Gain) -> str:
    return (
        f"{SOURCES[gain.source]} is {points(gain.estimate)} points, with a 90% interval of "
        f"{points(gain.low)} to {points(gain.high)}."
    )


def changes_sentence(found: Assessment) -> str:
    opening = (
        f"{counted(len(found.changed), 'answer')} changed on {counted(found.tasks, 'task')}"
        f"{',' * (found.basis == 'prequential')} {BASES[found.basis]}."
    )
    if len(found.changed) == found.unruled:
        return opening + " The judge has not ruled on them." * bool(found.changed)
    votes = Counter(change.preferred for change in found.changed)
    return (
        f"{opening} Blind, the judge preferred the new answer on {votes['after']:,}, the old on "
        f"{votes['before']:,} and neither on {votes['neither'] - found.unruled:,}."
        + f" It has not ruled on {found.unruled:,}."
        * bool(found.unruled)
    )


def assessment_text(found: Assessment) -> str:
    """For the terminal. The changes that the judge found worse come first."""
    order = ["before", "neither", "after"]
    changes = sorted(found.changed, key=lambda change: order.index(change.preferred))
    lines = [
        f"{_line(change.task_id)}: the judge prefers {change.preferred}\n"
        f"  before  {_line(change.before)}\n  after   {_line(change.after)}"
        + f"\n  why     {_line(change.reason)}"
        * bool(change.reason)
        for change in changes[:CHANGES_SHOWN]
    ]
    if (more := len(changes) - CHANGES_SHOWN) > 0:
        lines.append(f"... and {more:,} more, which --json lists.")
    tokens, calls, cost = found.tokens_per_answer, found.calls_per_answer, found.dollars_per_answer
    rows = [
        ["tokens", f"{tokens.before:,.0f}", f"{tokens.after:,.0f}"],
        ["model calls", f"{calls.before:.1f}", f"{calls.after:.1f}"],
        *([["dollars", money(cost.before), money(cost.after)]] if cost else []),
    ]
    rows += [
        [
            f"ended as {status}",
            *(percent(found.failed[s].get(status, 0) / found.tasks) for s in SIDES),
        ]
        for status in sorted({status for side in SIDES for status in found.failed[side]})
    ]
    heading = ["per answer", f"before ({found.before[:12]})", f"after ({found.after[:12]})"]
    parts = [
        "\n".join(lines),
        columns(heading, rows),
        textwrap.fill(f"{changes_sentence(found)} {gain_sentence(found.gain)}", 100),
    ]
    advice = textwrap.fill(f"Advice: {found.advice}. {found.reason}", 100)
    return "\n\n".join([*filter(None, parts if found.tasks else []), advice])


def _line(text: str) -> str:
    line = " ".join(text[:1000].split()) or "(no answer)"
    return line if len(line) <= 160 else f"{line[:156]} ..."
