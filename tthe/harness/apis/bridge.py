"""Answers one solve's SDK requests as their provider would, whichever API the solver speaks."""

import json
from collections.abc import Sequence
from typing import Any, Literal

from tthe.harness.apis import chat, messages, responses
from tthe.models.types import Reply
from tthe.util.values import Json

Api = Literal["messages", "chat", "responses"]
APIS: dict[Api, Any] = {"messages": messages, "chat": chat, "responses": responses}
MOST_CHOICES = 128


class Bridge:
    def __init__(self) -> None:
        self._histories: dict[str, list[Json]] = {}
        """For `previous_response_id`."""

    def calls(self, api: Api, body: Json) -> list[dict[str, Json]]:
        """The fields of one model call for each reply that is asked for."""
        call = APIS[api].call(self._with_history(body))
        count = (body.get("n") or 1) if api == "chat" else 1
        if not 1 <= count <= MOST_CHOICES:
            raise ValueError(f"`n` must be from 1 to {MOST_CHOICES}")
        return [call] * count

    def answer(self, api: Api, body: Json, replies: Sequence[Reply]) -> Json:
        for reply in replies:
            if reply.stop == "context_overflow":
                return refusal(reply.detail or "prompt is too long", "context_length_exceeded")
            if reply.stop == "rejected":
                return refusal(reply.detail)
        response = APIS[api].response(body, replies)
        if api == "responses":
            history = responses.items(self._with_history(body)) + response["output"]
            self._histories[response["id"]] = history
        if body.get("stream"):
            return {"status": 200, "type": "text/event-stream", "text": APIS[api].stream(response)}
        return {"status": 200, "type": "application/json", "text": json.dumps(response)}

    def _with_history(self, body: Json) -> Json:
        if not (previous := body.get("previous_response_id")):
            return body
        if previous not in self._histories:
            raise ValueError("`previous_response_id` must name a response of this solve")
        return body | {"input": self._histories[previous] + responses.items(body)}


def refusal(message: str, code: str | None = None) -> Json:
    """In a form that both SDKs read, and do not retry."""
    error = {"type": "invalid_request_error", "message": message, "code": code}
    text = json.dumps({"type": "error", "error": error})
    return {"status": 400, "type": "application/json", "text": text}
