"""One attempt at one request to a live endpoint.

Every request is streamed, so a reply may take any time as long as the endpoint shows life.
Bodies go through the SDKs' `post` as plain JSON, which costs far less CPU than their typed methods
and lets `temperature` and `extra_body` through unchanged.
"""

import json
from contextlib import suppress
from types import ModuleType
from urllib.parse import urlsplit

import httpx2

from tthe.models.endpoint import KEY_VARIABLES, Endpoint
from tthe.models.faults import IN_STREAM, Empty, InStream, Refused, Transient, diagnose
from tthe.models.provider import MISSHAPEN, Order
from tthe.models.providers import chat, messages, responses
from tthe.models.providers.clients import SILENCE_SECONDS, cloud_set_up, connect
from tthe.models.providers.concessions import Concessions
from tthe.models.providers.finishing import finished
from tthe.models.types import Reply
from tthe.util.values import Json, head_and_tail, well_formed

SHORTEST_REAL_KEY = 12
"""A shorter key is a local server's placeholder, which a reply may hold as an ordinary word."""


class LiveProvider:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint, self._protocol = endpoint, protocol_of(endpoint)
        self._connection = connect(endpoint)
        self._concessions = Concessions()

    def send(self, order: Order) -> Reply:
        try:
            body = _sendable({"model": self._endpoint.name, **self._protocol.body(order)})
        except MISSHAPEN as error:
            raise Refused(f"The request is malformed: {error!r}") from None
        reply = self._concessions.negotiate(order, body, self._exchange)
        if isinstance(reply, Exception):
            # Raised out here so that the SDK's error, which may echo the key, is not its context.
            raise reply
        text = well_formed(json.dumps(reply.model_dump(), ensure_ascii=False))
        reply = finished(order, Reply(**json.loads(self._masked(text, SHORTEST_REAL_KEY))))
        if reply.stop == "end" and not reply.text.strip():
            raise Empty(reply)
        return reply

    def _exchange(self, order: Order, body: Json) -> Reply | Exception:
        sdk, client = self._connection.sdk, self._connection.client
        extra = order.endpoint.extra_body
        if self._protocol is responses:
            extra = responses.renamed(extra)
        try:
            with client.post(
                self._protocol.PATH,
                body=_merged(extra, {**body, "stream": True}),
                cast_to=object,
                stream=True,
                stream_cls=sdk.Stream[object],
            ) as events:
                return self._protocol.read(order, events) or Transient("a stream that ended early")
        except (sdk.APIConnectionError, httpx2.RequestError) as error:
            cause, host = error.__cause__ or error, client.base_url.host
            if isinstance(cause, httpx2.ReadTimeout):
                return Transient(f"{SILENCE_SECONDS} s of silence from {host}")
            return Transient(f"a failed connection to {host}: {self._quote(str(cause))}")
        except sdk.APIStatusError as error:
            said = self._quote(error.body or error.message)
            return diagnose(error.status_code, said, error.response.headers, order.endpoint)
        except (sdk.APIError, InStream) as error:
            return diagnose(IN_STREAM, self._quote(error.body), {}, order.endpoint)
        except MISSHAPEN as error:
            return Transient(f"a garbled stream: {self._quote(str(error))}")
        except Exception as error:
            if self._endpoint.provider in KEY_VARIABLES:
                raise
            return cloud_set_up(order.endpoint, self._quote(str(error)))

    def _quote(self, said: Json) -> str:
        """An error's words on one line, without the key."""
        return head_and_tail(well_formed(" ".join(self._masked(_words(said), 4).split())), 600)

    def _masked(self, text: str, shortest: int) -> str:
        for secret in self._connection.secrets:
            text = text.replace(secret, "[key]") if len(secret) >= shortest else text
        return text


def protocol_of(endpoint: Endpoint) -> ModuleType:
    if endpoint.provider not in ("openai", "azure"):
        return messages
    if endpoint.api:
        return responses if endpoint.api == "responses" else chat
    url = urlsplit(endpoint.url)
    at_azure = endpoint.provider == "azure" and "/deployments/" not in url.path
    return responses if at_azure or (url.hostname or "").endswith(".openai.com") else chat


def _words(said: Json) -> str:
    """Without an id that would vary."""
    if isinstance(said, list) and said:
        said = said[0]
    if isinstance(said, dict):
        said = said.get("error") or said
    if not isinstance(said, dict):
        return str(said)
    parts = [said[k] for k in ("type", "code", "message", "details") if said.get(k)]
    match said:
        # OpenRouter relays its provider's error. Only a 400 is surely about our request.
        case {"code": 400, "metadata": {"raw": raw}}:
            with suppress(TypeError, ValueError):
                raw = json.loads(raw)
            parts.append(_words(raw))
    return ": ".join(map(str, parts)) or str(said)


def _merged(under: Json, over: Json) -> Json:
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    return under | {key: _merged(under.get(key), value) for key, value in over.items()}


def _sendable(body: Json) -> Json:
    """Without the fields that are unset."""
    given = {field: value for field, value in body.items() if value not in (None, [], "")}
    return json.loads(well_formed(json.dumps(given, ensure_ascii=False, allow_nan=False)))
