"""Which answers to one task are the same. Whatever is compared is carried out together."""

from collections.abc import Mapping, Sequence

from tthe.domains.evidence import FAILED, Outcome
from tthe.evolution.observe import ask_teacher, examine
from tthe.models.types import Usage
from tthe.runs.session import Session
from tthe.store.tables import Row
from tthe.tasks.types import Task
from tthe.util.concurrency import gather
from tthe.util.values import Json, digest


class SideBySide(Row):
    outcomes: dict[str, Outcome]
    """By answer."""
    usage: list[Usage] = []


def side_by_side(
    session: Session, task: Task, answers: Sequence[str], keys: Mapping[str, str] | None = None
) -> SideBySide:
    """A group takes the key of its first answer: the one in `keys`, or else its own."""
    distinct = list(dict.fromkeys(answers))
    found = gather(lambda answer: examine(session, task, answer).outcome, distinct)
    alone = dict(zip(distinct, found, strict=True))
    joint = _together(session, task, {a: alone[a] for a in sorted(alone) if a.strip()})
    names = {FAILED: FAILED}
    outcomes = {}
    for answer, outcome in (alone | joint.outcomes).items():
        if outcome.key not in names:
            own = (keys or {}).get(answer, alone[answer].key)
            names[outcome.key] = digest(own, answer) if own in names.values() else own
        outcomes[answer] = outcome.model_copy(update={"key": names[outcome.key]})
    return SideBySide(outcomes=outcomes, usage=joint.usage)


def _together(session: Session, task: Task, alone: dict[str, Outcome]) -> SideBySide:
    usage: list[Usage] = []

    def ask(prompt: str) -> str:
        reply = ask_teacher(session, prompt, f"together/{task.id}/{digest(prompt)[:16]}")
        usage.append(reply.usage)
        return reply.text

    def run() -> Json:
        joint = session.domain.together(task, list(alone), list(alone.values()), ask)
        changed = {a: o for a, o in zip(alone, joint, strict=True) if o != alone[a]}
        return SideBySide(outcomes=changed, usage=usage).model_dump()

    def lasts(_: Json) -> bool:
        return session.model.stored(usage)

    if len(alone) < 2:
        return SideBySide(outcomes={})
    key = digest(session.world(task), list(alone))
    return SideBySide.model_validate(session.store.files.recall("comparisons", key, run, lasts))
