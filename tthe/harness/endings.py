"""How a solve ended, and when that is the doing of the model's replies."""

from collections.abc import Sequence
from typing import NamedTuple

from tthe.harness.trace import OK, content_text
from tthe.util.values import Json

FAULTS = {
    "rejected": ("rejected", "The endpoint rejected a request."),
    "context_overflow": ("context_overflow", "A request did not fit the model's context."),
    "max_tokens": ("cut_off", "The reply was cut off at `max_tokens`."),
    "refusal": ("refusal", "The model refused."),
    "empty": ("empty_reply", "The model's reply was empty."),
}
"""By how a reply stopped: the status, and what it means."""


class Ending(NamedTuple):
    status: str
    detail: str = ""
    answer: str = ""


def blamed_on_replies(ending: Ending, events: Sequence[Json]) -> Ending:
    """A harness that recovers from a bad reply, and answers from a good one, stays `ok`."""
    calls = [event for event in events if event["kind"] == "llm"]
    if not calls or ending.status not in (OK, "crashed", "limit_reached"):
        return ending
    answer = ending.answer.strip()
    never_answered = not any(_said(call) and _stop(call) != "refusal" for call in calls)
    culprit = calls[-1] if not answer or never_answered else _passed_on(answer, calls)
    if culprit is None or _stop(culprit) not in FAULTS:
        return ending
    status, meaning = FAULTS[_stop(culprit)]
    detail = "\n".join(filter(None, [culprit["detail"] or meaning, ending.detail]))
    return Ending(status, detail, ending.answer)


def _said(call: Json) -> str:
    return content_text(call["reply"]).strip()


def _stop(call: Json) -> str:
    return "empty" if call["stop"] == "end" and not _said(call) else str(call["stop"])


def _passed_on(answer: str, calls: Sequence[Json]) -> Json:
    """The cut reply, if the answer runs up to its cut and no whole reply holds it too."""
    if any(_stop(call) not in FAULTS and answer in _said(call) for call in calls):
        return None
    cut = (call for call in calls if _stop(call) == "max_tokens" and _said(call).endswith(answer))
    return next(cut, None)
