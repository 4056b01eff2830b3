"""What may be concluded, in words that need no paper. The page and the terminal lead with it."""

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
    found, setback = run.comparison, _interruption(subject, run) or _failure(run)
    is_tested = found.before != found.after and found.tasks > 0
    sentences = list(_findings(run)) if is_tested else []
    headline, step = setback or (_headline(run), found.next.on(subject.wanted))
    if setback and is_tested:
        sentences.insert(0, f"So far: {_headline(run)}")
    return Conclusion(
        headline=headline,
        sentences=sentences,
        figures=[*_compared(found), _cost(run), _per_answer(found)] if is_tested else [_cost(run)],
        notes=worded(run_notes(run), quotes),
        advice=found.advice if is_tested and not (setback or found.awaits_judge) else None,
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
    headline, text, more = f"The run stopped {where}.", "Fix the cause, and resume.", list[str]()
    if run.stop is None:
        headline, text = f"The run is unfinished, {where}.", "Resume it, unless it is running."
    elif run.stop.by_budget:
        headline, text = f"The budget ran out {where}.", "Raise the budget, and resume."
        more = ["--set", _raised(subject, run.stop.message, run.planned_batches / max(1, done))]
    text += " Nothing is paid for twice."
    step = Step.of(text, "run", *subject.wanted, *more) if subject.settings else Step(text=text)
    return headline, step


def _raised(subject: Subject, message: str, factor: float) -> str:
    """The limit that `message` names, with room for the batches to come."""
    budget, factor = subject.experiment.budget, factor + 1
    if budget.dollars and "budget.dollars" in message:
        return f"budget.dollars={budget.dollars * factor:.3g}"
    limit = "grader_tokens" if "budget.grader_tokens" in message else "tokens"
    return f"budget.{limit}={round(getattr(budget, limit) * factor)}"


def _failure(run: Overview) -> tuple[str, Step] | None:
    """Where the set-up, and not the search, kept the harness as it was."""
    proposals, solves = sum(run.proposals.values()), run.troubles.solves
    failed = sum(trouble.count for trouble in run.troubles.failed_solves)
    if run.final_harness != run.seed_harness:
        return None
    if 0 < proposals == run.proposals.get("failed", 0) + run.proposals.get("out", 0):
        headline = f"No edit could be tried: {counted(proposals, 'proposal')}, and none was valid."
    elif failed > solves / 2:
        headline = f"The harness failed to answer in {failed:,} of {counted(solves, 'solve')}."
    else:
        return None
    text = "Fix the cause, and run it under a new `name`."
    return headline, Step(text=f"{text} `tthe doctor` checks the set-up.")


def _headline(run: Overview) -> str:
    found, proposals = run.comparison, sum(run.proposals.values())
    by, gain = BY[found.gain.source], found.gain
    if found.before == found.after:
        if run.decisions and any(batch.committed != found.before for batch in run.batches):
            return "The run was rolled back to the original harness."
        why = "no edit beat it" if proposals else "no edit was proposed"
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
    meaning = f"The judge has not ruled on {found.unruled:,}, which may differ only in wording."
    meaning *= bool(found.unruled)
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
    before, after = (round(mean * found.tasks) for mean in (calls.before, calls.after))
    meaning = f"Cost: {money(cost.before)} before, {money(cost.after)} after. " if cost else ""
    meaning += (
        f"In all, {counted(found.tasks, 'answer')} took {counted(before, 'model call')} before, "
        f"and {after:,} after."
    )
    return Figure(
        name="And per answer?",
        value=f"{tokens.before:,.0f} → {tokens.after:,.0f}",
        unit="tokens",
        meaning=meaning,
    )
