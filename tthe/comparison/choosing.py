"""On which tasks two harnesses can be compared fairly."""

from collections.abc import Sequence
from dataclasses import dataclass

from tthe.comparison.pairs import Basis
from tthe.runs.history import History
from tthe.runs.registration import Stream
from tthe.tasks.types import Task

ENOUGH_UNSEEN = 30
"""With fewer tasks than this, the earlier forms of `after` are compared too."""


@dataclass(frozen=True)
class Trial:
    task: Task
    after: str
    """The harness that answers it for the second side."""
    batch: int | None = None
    """Where the task's batch has a commit."""


def choose(
    past: History, stream: Stream, before: str, after: str, fresh: Sequence[Task] = ()
) -> tuple[Basis, list[Trial]]:
    """`stream` has the committed batches, and `fresh` any other tasks."""
    if before == after:
        return "unseen", []
    first, last = sorted(_shaped_until(past, harness) for harness in (before, after))
    later = [Trial(t, after, n) for n in range(last, len(stream)) for t in stream[n]]
    later += [Trial(task, after) for task in fresh]
    trials = _unseen(later, stream[:last])
    forms = _earlier_forms(past, after) - {before}
    earlier = [
        Trial(task, link.commit.incoming, link.batch)
        for link in past.chain[first:last]
        if link.commit.incoming in forms and len(trials) < ENOUGH_UNSEEN
        for task in stream[link.batch]
    ]
    if earlier := _unseen(earlier, stream[:first]):
        return "prequential", earlier + trials
    if trials or not last:
        return "unseen", trials
    return "seen", [Trial(task, after, last - 1) for task in stream[last - 1]]


def choose_among(
    past: History, stream: Stream, before: str, after: str, tasks: Sequence[Task]
) -> list[Trial]:
    """Those of `tasks` that shaped neither harness."""
    last = max(_shaped_until(past, harness) for harness in (before, after))
    return _unseen([Trial(task, after) for task in tasks], stream[:last])


def _shaped_until(past: History, harness: str) -> int:
    """How many batches it may have learned from. One from elsewhere may have seen them all."""
    if harness == past.releases[0].harness:
        return 0
    commits = [link.batch + 1 for link in past.chain if link.commit.committed == harness]
    decided = [decision.after for decision in past.decisions if decision.harness == harness]
    return min([*commits, *decided, len(past.chain)])


def _earlier_forms(past: History, harness: str) -> set[str]:
    """The harnesses that it grew from. Those that were rolled back are not among them."""
    forms = {harness}
    for link in reversed(past.chain):
        if link.commit.committed in forms:
            forms.add(link.commit.incoming)
    return forms - {harness, past.releases[0].harness}


def _unseen(trials: Sequence[Trial], shaping: Stream) -> list[Trial]:
    """A task under another id, or of the same group, is not new."""
    seen = {mark for batch in shaping for task in batch for mark in _marks(task)}
    return [trial for trial in trials if seen.isdisjoint(_marks(trial.task))]


def _marks(task: Task) -> list[object]:
    return [(task.prompt, repr(task.fields)), *filter(None, [task.group])]
