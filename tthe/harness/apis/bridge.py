"""Answers one solve's SDK requests as their provider would, whichever API the solver speaks."""

import json
from collections.abc import Sequence
from typing import Any, Literal

from tthe.harness.apis import chat, messages, responses
from tthe.harness.apis.blocks import NeedsOutside
from tthe.models.types import Reply
from tthe.util.values import Json

Api = Literal["messages", "chat", "responses"]
APIS: dict[Api, Any] = {"messages": messages, "chat": chat, "responses": responses}
MOST_CHOICES = 128
PROVIDERS_OWN = ("compaction", "container", "conversation", "mcp_servers", "prompt")
"""Fields that have the provider add to a request, which would be another one without them."""


class Bridge:
    def __init__(self) -> None:
        self._kept: dict[str, Json] = {}
        """Each request and its response, by the response's id, for those that continue it."""

    def calls(self, api: Api, body: Json) -> list[dict[str, Json]]:
        """The fields of one model call for each reply that is asked for."""
        for name in filter(body.get, PROVIDERS_OWN):
            raise NeedsOutside(f"the provider's own `{name}`. Do that in its code instead")
        count = body.get("n") or 1
        if not 1 <= count <= (MOST_CHOICES if api == "chat" else 1):
            raise ValueError(f"`n` must be from 1 to {MOST_CHOICES}, and only for chat completions")
        return [APIS[api].call(APIS[api].whole(body, self._kept_of))] * count

    def answer(self, api: Api, body: Json, replies: Sequence[Reply]) -> Json:
        for reply in replies:
            if reply.stop == "context_overflow":
                return refusal(reply.detail or "prompt is too long", "context_length_exceeded")
            if reply.stop == "rejected":
                return refusal(reply.detail)
        response = APIS[api].response(body, replies)
        self._kept[response["id"]] = APIS[api].whole(body, self._kept_of), response
        if body.get("stream"):
            return {"status": 200, "type": "text/event-stream", "text": APIS[api].stream(response)}
        return {"status": 200, "type": "application/json", "text": json.dumps(response)}

    def _kept_of(self, response: str) -> Json:
        if response not in self._kept:
            raise ValueError(f"{response} is not a response of this solve")
        return self._kept[response]


def refusal(message: str, code: str | None = None) -> Json:
    """In a form that both SDKs read, and do not retry."""
    error = {"type": "invalid_request_error", "message": message, "code": code}
    text = json.dumps({"type": "error", "error": error})
    return {"status": 400, "type": "application/json", "text": text}
