"""What may be concluded, in words that need no paper. The page and the terminal lead with it."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal

from tthe.comparison.advice import NEGLIGIBLE, Advice
from tthe.comparison.estimate import Gain
from tthe.report.cost import Spend
from tthe.report.decision import Outlook
from tthe.report.next_step import Step
from tthe.report.notes import run_notes, worded
from tthe.report.overview import Overview
from tthe.report.subject import Subject
from tthe.store.tables import Row
from tthe.util.formatting import counted, money, points

TASKS = {
    "unseen": "that it had not learned from",
    "prequential": "that it had not yet learned from",
    "seen": "that it had already learned from",
}
BY = {
    "judge": "By the judge's estimate",
    "ticks": "By your ticks and the judge",
    "labels": "By your labels",
}


class Figure(Row):
    name: str
    value: str
    unit: str = ""
    interval: str = ""
    meaning: str
    kind: Literal["seed", "prequential", "control", "plain", "gain", "changes"] = "plain"


class Conclusion(Row):
    headline: str
    sentences: list[str]
    figures: list[Figure]
    notes: list[str]
    """What went wrong, is missing, or limits the figures."""
    advice: Advice | None = None
    gain: Gain | None = None
    next: Step | None = None


def run_conclusion(subject: Subject, run: Overview, quotes: bool = True) -> Conclusion:
    """Without `quotes`, it holds nothing of a task, a label, an answer or this machine."""
    found, interrupted = run.comparison, _interruption(subject, run)
    is_tested = found.before != found.after and found.tasks > 0
    sentences = list(_findings(run)) if is_tested else []
    headline, step = interrupted or (_headline(run), _step(run))
    if interrupted and is_tested:
        sentences.insert(0, f"So far: {_headline(run)}")
    return Conclusion(
        headline=headline,
        sentences=sentences,
        figures=[*_compared(found), _cost(run), _per_answer(found)] if is_tested else [_cost(run)],
        notes=worded(run_notes(run), quotes),
        advice=found.advice if is_tested and not (interrupted or found.awaits_judge) else None,
        gain=found.gain if is_tested else None,
        next=step if quotes else Step(text=step.text),
    )


def cost_figure(spend: Spend, meaning: str) -> Figure:
    name = "What did it cost?"
    if spend.dollars is None:
        return Figure(name=name, value=f"{spend.tokens:,}", unit="tokens", meaning=meaning)
    return Figure(
        name=name, value=money(spend.dollars), meaning=f"{spend.tokens:,} tokens. {meaning}"
    )


def _cost(run: Overview) -> Figure:
    spend, seed = run.paid.total if run.paid else run.cost.evolution, run.cost.seed.tokens
    meaning = "All that was paid" if run.paid else "What its batches used"
    if 0 < seed < spend.tokens and len(run.batches) == run.planned_batches:
        meaning += f": {spend.tokens / seed:,.1f} times the original's tokens on these tasks"
    return cost_figure(spend, f"{meaning}.")


def _interruption(subject: Subject, run: Overview) -> tuple[str, Step] | None:
    """A live stream nearly always has a batch under way, which is no interruption."""
    done = sum(not batch.stale for batch in run.batches)
    if done == run.planned_batches > 0 or (run.live and done and not run.stop):
        return None
    where = f"after {done:,} of {counted(run.planned_batches, 'batch')}"
    headline, text, more = (
        f"The run is unfinished, {where}.",
        "Resume it, unless it is running.",
        [],
    )
    if run.stop and run.stop.by_budget:
        setting = "dollars" if re.search(r"budget\.dollars", run.stop.message) else "tokens"
        limit = getattr(subject.experiment.budget, setting) or 0
        needed = round(limit * max(2, (run.planned_batches + 1) / max(1, done)), 2)
        more = ["--set", f"budget.{setting}={needed if setting == 'dollars' else int(needed)}"]
        headline, text = f"The budget ran out {where}.", f"Raise `budget.{setting}` and resume."
    elif run.stop:
        headline, text = (
            f"The run stopped {where}.",
            "Fix the cause that is named here, and resume.",
        )
    text += " Nothing is paid for twice."
    step = Step.of(text, "run", *subject.wanted, *more) if subject.settings else Step(text=text)
    return headline, step


def _headline(run: Overview) -> str:
    found, proposals = run.comparison, sum(run.proposals.values())
    by, gain = BY[found.gain.source], found.gain
    if _all_failed(run):
        return f"No edit could be tried: {counted(proposals, 'proposal')}, and none was valid."
    if found.before == found.after:
        if run.decisions and any(batch.committed != found.before for batch in run.batches):
            return "The run was rolled back to the original harness."
        why = "no edit beat it" if proposals else "the judge found too little to fix"
        return f"The harness has not changed: {why}."
    if found.basis == "seen" or not found.tasks:
        return "The harness has changed, and no new task has tested it yet."
    if found.awaits_judge:
        return "Answers have changed, and the judge has yet to compare them."
    if found.advice == "ship":
        return (
            f"{by}, the evolved harness is {'better' if gain.low > 0 else 'as good, and cheaper'}."
        )
    if found.advice == "keep":
        return f"{by}, the evolved harness is {'worse' if found.is_worse else 'no better'}."
    if abs(gain.estimate) > NEGLIGIBLE:
        side = "better" if gain.estimate > 0 else "worse"
        return f"{by}, the evolved harness looks {side}, but that is not yet certain."
    return "It is too early to say whether the evolved harness is better."


def _all_failed(run: Overview) -> bool:
    unusable = run.proposals.get("failed", 0) + run.proposals.get("out", 0)
    return 0 < unusable == sum(run.proposals.values())


def _step(run: Overview) -> Step:
    if not _all_failed(run):
        return run.comparison.next
    text = "Fix the cause that is named here, or take a stronger proposer, and run it under a new"
    return Step(text=f"{text} `name`. `tthe doctor` checks the set-up.")


def _findings(run: Overview) -> Iterator[str]:
    found = run.comparison
    tasks = f"{counted(found.tasks, 'task')} {TASKS[found.basis]}"
    if found.scores:
        yield (
            f"On {tasks}, it scored {found.scores.after:.0%}, and the original "
            f"{found.scores.before:.0%}."
        )
    else:
        yield (
            f"It was set against the original on {tasks}. The judge, a model, compares answers "
            "without knowing whose they are. Its estimate is an opinion, not a measured accuracy."
        )
    yield from [found.reason] * (not found.awaits_judge)
    if found.basis == "prequential":
        yield "Earlier forms of it gave some of these answers, so its last changes are less tested."


def _compared(found: Outlook) -> Iterator[Figure]:
    gain, votes = found.gain, Counter(change.preferred for change in found.changed)
    meaning = {
        "judge": "The judge's estimate. The interval allows for some error.",
        "ticks": f"The judge's estimate, corrected by {counted(found.ticks, 'tick')}.",
        "labels": "Measured against your labels.",
    }[gain.source]
    if found.judged:
        meaning += f" The judge alone says {points(found.judged.estimate)}."
    yield Figure(
        name="Did it help?",
        value="?" if found.awaits_judge else points(gain.estimate),
        unit="points",
        interval=f"{points(gain.low)} to {points(gain.high)}",
        meaning=meaning,
        kind="gain",
    )
    meaning = f"The judge has not ruled on {found.unruled:,}." * bool(found.unruled)
    if len(found.changed) > found.unruled:
        new, old = votes["after"], votes["before"]
        meaning = f"The judge prefers the new on {new:,}, and the old on {old:,}. {meaning}".strip()
    yield Figure(
        name="What changed?",
        value=f"{len(found.changed):,}",
        unit=f"of {counted(found.tasks, 'answer')}",
        meaning=meaning,
        kind="changes",
    )


def _per_answer(found: Outlook) -> Figure:
    tokens, calls, cost = found.tokens_per_answer, found.calls_per_answer, found.dollars_per_answer
    meaning = f"Model calls: {calls.before:.3g} before, {calls.after:.3g} after."
    meaning += f" Cost: {money(cost.before)} before, {money(cost.after)} after." if cost else ""
    return Figure(
        name="And per answer?",
        value=f"{tokens.before:,.0f} → {tokens.after:,.0f}",
        unit="tokens",
        meaning=meaning,
    )
