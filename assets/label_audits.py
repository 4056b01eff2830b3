"""What the label audits are given. They run after the commit, and evolution reads none of it."""

from collections import Counter
from weakref import WeakKeyDictionary

from tthe.evolution.steps import batch_tasks
from tthe.expectations.engine import Frame
from tthe.runs.registration import stream_of
from tthe.runs.session import Session
from tthe.runs.tables import COMMITS
from tthe.scoring.labels import read_labels
from tthe.scoring.score import current_scores
from tthe.scoring.tables import GOLD_CHECKS, LABELS
from tthe.study.plan import read_duties
from tthe.tasks.types import Task
from tthe.util.values import digest

ORPHANS_NAMED = 5

# Both take the whole stream to work out, and are the same for each of its batches.
_first_ids: WeakKeyDictionary[Session, dict[str, str]] = WeakKeyDictionary()
_orphans: WeakKeyDictionary[Session, Frame] = WeakKeyDictionary()


def labelled_tasks(session: Session, batch: int) -> Frame:
    partition, frame = session.partition(batch), []
    counts = Counter(label.task_id for label in partition.read(LABELS))
    checks = {check.task_id: check for check in partition.read(GOLD_CHECKS)}
    if session not in _first_ids:
        stream = [task for tasks in stream_of(session) for task in tasks]
        _first_ids[session] = {_content(task): task.id for task in reversed(stream)}
    for task in batch_tasks(partition):
        check, first = checks.get(task.id), _first_ids[session][_content(task)]
        fault = check.fault if check and counts[task.id] == 1 else None
        doubt = check.doubt if check else None
        frame.append(
            {
                "subject": task.id,
                "task_id": task.id,
                "distinct_labels": counts[task.id],
                "distinct_labels_note": f"{counts[task.id]} labels",
                "gold_is_gradable": not fault,
                "gold_is_gradable_note": fault,
                "gold_is_doubtful": bool(doubt),
                "gold_is_doubtful_note": doubt,
                "first_task_alike": first,
                "first_task_alike_note": f"it repeats task {first}",
            }
        )
    return frame


def _content(task: Task) -> str:
    return digest(task.prompt.casefold().split(), dict(task.fields))


def orphans(session: Session, _: int) -> Frame:
    if session not in _orphans:
        hashes = {task.id: task.hash for tasks in stream_of(session) for task in tasks}
        held_out = read_duties(session.store, session.experiment.name).held_out
        hashes |= {row.task_id: row.task_hash for row in held_out}
        found = [
            f"{key}: {'its task was edited' if key in hashes else 'no such task in the stream'}"
            for key, labelled in read_labels(session).items()
            if hashes.get(key) != labelled.task.hash
        ]
        more = f" and {len(found) - ORPHANS_NAMED} more" * (len(found) > ORPHANS_NAMED)
        note = "; ".join(found[:ORPHANS_NAMED]) + more
        _orphans[session] = [{"labels_without_task": len(found), "labels_without_task_note": note}]
    return _orphans[session]


def scored_harnesses(session: Session, batch: int) -> Frame:
    partition = session.partition(batch)
    commit, scores = partition.one(COMMITS), current_scores(partition) or []
    return [
        {
            "scored_harness": " ".join(sorted({r.harness for r in scores if r.kind == kind})),
            "scored_harness_note": f"the {kind} scores are not those of {harness[:12]}",
            "committed_harness": harness,
        }
        for kind, harness in (("prequential", commit.incoming), ("transductive", commit.committed))
    ]
