"""Changing a request that the server refuses for its form, and asking again.

The server's words decide. A list of what each model takes would be out of date within months,
and knows nothing of a proxy. A refused request is not billed.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from tthe.experiment.models import ModelSettings
from tthe.models.faults import Refused, TooLarge
from tthe.models.provider import Order
from tthe.models.roles import AGENTS
from tthe.models.types import Reply
from tthe.util.values import Json, digest

Body = dict[str, Json]

REPLY_LENGTHS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
MODEST_LENGTH = 4096
TOO_LONG = r"max_(completion_|output_)?tokens|context length|request too large"
NEWER_LENGTH = r"use .?max_completion_tokens"
UNWANTED = r"unsupported|not supported|unknown|unrecognized|not permitted|extra_forbidden"


@dataclass(frozen=True)
class Concession:
    words: str
    change: Callable[[Body], Body]
    dropped: str = ""
    """What the caller asked for and goes without."""
    about: tuple[str, ...] = ("model",)
    """Later requests with the same values in these fields, if any, are changed at once."""

    def subject(self, body: Body) -> str:
        return digest(self.words, [body.get(field) for field in self.about])


def _without(field: str, body: Body) -> Body:
    return {name: value for name, value in body.items() if name != field}


def _dropping(field: str, words: str, *about: str) -> Concession:
    return Concession(words, partial(_without, field), field, (field, *about))


def _newer_length(body: Body) -> Body:
    return {"max_completion_tokens" if k == "max_tokens" else k: v for k, v in body.items()}


def _modest_length(body: Body) -> Body:
    return body | {name: MODEST_LENGTH for name in REPLY_LENGTHS if name in body}


def _lenient(field: str, part: str, body: Body) -> Body:
    if part not in body.get(field, {}):
        return body
    return body | {field: body[field] | {part: body[field][part] | {"strict": False}}}


def _each_message(change: Callable[[Json], Json], body: Body) -> Body:
    return body | {"messages": list(map(change, body["messages"]))} if "messages" in body else body


def _unthinking(message: Json) -> Json:
    if not isinstance(message["content"], list):
        return message
    return message | {"content": [b for b in message["content"] if "thinking" not in b["type"]]}


def _plain(message: Json) -> Json:
    return {k: v for k, v in message.items() if k in ("role", "content") or "tool_call" in k}


def _reasoned(message: Json) -> Json:
    return {"reasoning_content": ""} | message if message["role"] == "assistant" else message


def _text_into_results(body: Body) -> Body:
    folded: list[Json] = []
    for message in body.get("messages", []):
        is_text = message["role"] == "user" and isinstance(message["content"], str)
        if is_text and folded and folded[-1]["role"] == "tool":
            folded[-1] = folded[-1] | {
                "content": f"{folded[-1]['content']}\n\n{message['content']}"
            }
        else:
            folded.append(message)
    return body | {"messages": folded} if folded else body


CONCESSIONS = (
    # Some models refuse only the two together.
    _dropping("top_p", "top_p", "temperature"),
    _dropping("temperature", "temperature", "top_p"),
    _dropping("stop", rf"(?=.*({UNWANTED})).*\bstop\b"),
    _dropping("tool_choice", rf"(?=.*({UNWANTED}|forces)).*tool_choice"),
    Concession("stream_options", partial(_without, "stream_options")),
    Concession(NEWER_LENGTH, _newer_length),
    Concession(r"role .?user.? after role .?tool", _text_into_results),
    # Beside tools, DeepSeek wants the field in every turn, even in one that a harness wrote.
    Concession("reasoning_content.*passed back", partial(_each_message, _reasoned)),
    Concession(rf"(?=.*({UNWANTED})).*messages", partial(_each_message, _plain)),
    Concession("invalid schema", partial(_lenient, "text", "format"), about=("text",)),
    Concession(
        "invalid schema for response",
        partial(_lenient, "response_format", "json_schema"),
        about=("response_format",),
    ),
    # Claude ties its thinking to all that came before it, which a harness is free to edit.
    Concession(
        r"signature.? in .?thinking", partial(_each_message, _unthinking), "thinking", about=()
    ),
)
SHORTER = Concession(TOO_LONG, _modest_length, about=())
"""Only for the default length, which leaves room to think and is more than some servers allow."""


class Concessions:
    """Those that one model has needed."""

    def __init__(self) -> None:
        self._needed: set[str] = set()

    def negotiate(
        self, order: Order, body: Body, exchange: Callable[[Order, Body], Reply | Exception]
    ) -> Reply | Exception:
        asked, made = body, list[Concession]()
        for concession in CONCESSIONS:
            if concession.subject(asked) in self._needed and concession.change(body) != body:
                body, made = concession.change(body), [*made, concession]
        while not isinstance(result := exchange(order, body), Reply):
            if not (wanted := _wanted(order, body, result)):
                return result
            body, made = wanted.change(body), [*made, wanted]
        self._needed |= {concession.subject(asked) for concession in made if concession.about}
        return result.model_copy(update={"dropped": sorted({c.dropped for c in made} - {""})})


def _wanted(order: Order, body: Body, fault: Exception) -> Concession | None:
    if isinstance(fault, Refused | TooLarge):
        for concession in [*CONCESSIONS, *[SHORTER] * _has_default_length(order)]:
            named = re.search(concession.words, str(fault), re.IGNORECASE)
            if named and concession.change(body) != body:
                return concession
    return None


def _has_default_length(order: Order) -> bool:
    default = ModelSettings.model_fields["max_tokens"].default
    is_agent = order.call.role in AGENTS
    return not is_agent and order.call.request.max_tokens is None and order.max_tokens == default
