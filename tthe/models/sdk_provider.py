"""What the two SDK providers share: the key, the stream, and the handling of errors.

Every request is streamed, so a reply may take any time as long as the endpoint shows life.
Bodies go through the SDKs' `post` as plain JSON, which costs far less CPU than their typed methods
and lets `temperature` and `model.extra_body` through unchanged.
"""

import json
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar

import httpx2

from tthe.errors import BadInput
from tthe.models.endpoint import Endpoint
from tthe.models.faults import IN_STREAM, Empty, Refused, Transient, diagnose
from tthe.models.provider import MISSHAPEN, Order, estimate_tokens
from tthe.models.types import Reply
from tthe.util.values import Json, digest, head_and_tail, well_formed

SILENCE_SECONDS = 900
CONNECT_SECONDS = 15
SHORTEST_REAL_KEY = 12
"""A shorter key is a local server's placeholder, which a reply may hold as an ordinary word."""


class LiveProvider(ABC):
    path: ClassVar[str]
    sdk: ClassVar[Any]
    client_class: ClassVar[Any]

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._key = _read_key(endpoint)
        self.client = self.client_class(
            api_key=self._key,
            base_url=endpoint.url,
            max_retries=0,
            timeout=httpx2.Timeout(SILENCE_SECONDS, connect=CONNECT_SECONDS),
        )

    @abstractmethod
    def body(self, order: Order) -> dict[str, Json]:
        """The parts of the request that differ between protocols."""

    @abstractmethod
    def read(self, order: Order, events: Iterable[Json]) -> Reply | None:
        """None if the stream ended before the reply did."""

    def send(self, order: Order) -> Reply:
        reply = self._exchange(order, self._whole_body(order))
        if isinstance(reply, Exception):
            # Raised out here so that the SDK's error, which may echo the key, is not its context.
            raise reply
        reply = self._tidy(order, reply)
        if reply.stop == "end" and not reply.text.strip():
            raise Empty(reply)
        return reply

    def _whole_body(self, order: Order) -> Json:
        try:
            body = {"model": order.endpoint.name, **self.body(order)}
            if (temperature := order.call.request.temperature) is not None:
                body["temperature"] = temperature
            return _sendable({**order.endpoint.extra_body, **body, "stream": True})
        except MISSHAPEN as error:
            raise Refused(f"The request is malformed: {error!r}") from None

    def _exchange(self, order: Order, body: Json) -> Reply | Exception:
        try:
            with self.client.post(
                self.path,
                body=body,
                cast_to=object,
                stream=True,
                stream_cls=self.sdk.Stream[object],
            ) as events:
                return self.read(order, events) or Transient("a stream that ended early")
        except (self.sdk.APIConnectionError, httpx2.RequestError) as error:
            cause = self._quote(str(error.__cause__ or error))
            return Transient(f"a failed connection to {self.client.base_url.host}: {cause}")
        except self.sdk.APIStatusError as error:
            said = self._quote(error.body or error.message)
            return diagnose(error.status_code, said, error.response.headers, self._endpoint)
        except self.sdk.APIError as error:
            return diagnose(IN_STREAM, self._quote(error.body), {}, self._endpoint)
        except MISSHAPEN as error:
            return Transient(f"a garbled stream: {self._quote(str(error))}")

    def _quote(self, said: Json) -> str:
        """An error's words on one line, without the key, and without an id that would vary."""
        if isinstance(said, dict):
            said = said.get("error") or said
        if isinstance(said, dict):
            said = (
                ": ".join(str(said[k]) for k in ("type", "code", "message") if said.get(k)) or said
            )
        words = str(said).replace(self._key, "[key]") if len(self._key) > 3 else str(said)
        return head_and_tail(well_formed(" ".join(words.split())), 600)

    def _tidy(self, order: Order, reply: Reply) -> Reply:
        text = well_formed(json.dumps(reply.content, ensure_ascii=False))
        if len(self._key) >= SHORTEST_REAL_KEY:
            text = text.replace(self._key, "[key]")
        content = json.loads(text)
        calls = [block for block in content if block["type"] == "tool_use"]
        for index, block in enumerate(calls):
            # A server's ids are random, and would make each later turn differ between runs.
            # Nine letters and digits is the one form that every server takes.
            block["id"] = digest(order.call.request.messages, index)[:9]
        stop = reply.stop
        if stop in ("end", "tool_use"):
            stop = "tool_use" if calls else "end"
        usage = reply.usage if reply.usage.tokens else order.estimate(estimate_tokens(content))
        return Reply(content=content, stop=stop, usage=usage)


def _sendable(body: Json) -> Json:
    return json.loads(well_formed(json.dumps(body, ensure_ascii=False, allow_nan=False)))


def _read_key(endpoint: Endpoint) -> str:
    if (variable := endpoint.api_key_env) is None:
        return "-"
    key = os.environ.get(variable, "").strip()
    if not key:
        raise BadInput(
            f"${variable} is not set. Set it to your key (any value, for a server that needs none),"
            f" or name another variable in {endpoint.table}.api_key_env."
        )
    if not (key.isascii() and key.isprintable()):
        raise BadInput(f"${variable} holds characters that no key has.")
    return key
