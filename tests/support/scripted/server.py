"""A loopback endpoint that speaks every protocol.

    with ScriptedServer(lambda request: "SELECT 1") as server:
        ...  # server.url is the base_url for any provider

The responder gets the body in the Messages API's shape, whichever protocol brought it: `system` is
a string, `tools` a list, and each message's content a list of blocks. It returns text, a list of
blocks, or one of the faults in `tests.support.scripted.replies`. A `dialect` adds the rules of one
real server.
"""

import contextlib
import json
import re
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.scripted import bedrock_api, chat_api, messages_api, responses_api
from tests.support.scripted.prompt_cache import MAX_BREAKPOINTS, PromptCache
from tests.support.scripted.replies import Dropped, Ending, ErrorEvent, Status, finished, tool_call
from tthe.models.probe import PROBE

__all__ = ["Dropped", "Ending", "ErrorEvent", "ScriptedServer", "Status", "text_of", "tool_call"]

BEDROCK = "/invoke-with-response-stream"
PROTOCOLS = {
    "/v1/messages": messages_api,
    "/chat/completions": chat_api,
    "/responses": responses_api,
    ":streamRawPredict": messages_api,
    BEDROCK: messages_api,
}


def text_of(request):
    """The system prompt and all messages as one string."""
    parts = [request.get("system", ""), *(message["content"] for message in request["messages"])]
    return "\n".join(filter(None, map(_text, parts)))


def _text(content):
    if isinstance(content, str):
        return content
    if isinstance(content, list):
        return "\n".join(map(_text, content))
    if content["type"] == "tool_use":
        return f"{content['name']}({json.dumps(content['input'])})"
    return _text(content.get("content") or content.get("text", ""))


def _probe_reply(request):
    if request["messages"] and _text(request["messages"][0]["content"]).startswith(PROBE):
        return [tool_call("ping")] if request["tools"] and len(request["messages"]) == 1 else "OK"
    return None


class ScriptedServer(ThreadingHTTPServer):
    """If the responder raises, the client is refused and leaving the `with` block raises it."""

    request_queue_size = 1024

    def __init__(self, respond, port=0, dialect=None):
        super().__init__(("127.0.0.1", port), _Handler)
        self.respond, self.dialect = respond, dialect
        self.reports = None
        """The model's name in replies, if not the one that was asked for."""
        self.salt = ""
        """Equal requests get equal tool-call ids from servers with equal salt."""
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.probes = []
        """The requests that try a role before a run. The responder never sees them."""
        self.answers_probes = True
        self.keys = set()
        self.usages = []
        """(request, usage) for each complete reply."""
        self.peak = 0
        """The most requests that were being answered at one time."""
        self.connections = set()
        self._cache = PromptCache()
        self._active = 0
        self._lock = threading.Lock()
        self._failures = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        for connection in list(self.connections):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        if self._failures:
            raise self._failures[0]

    def cached_share(self, chosen=lambda request: request["tools"]):
        """The share of the chosen requests' input tokens that was read from the prompt cache."""
        usages = [usage for request, usage in self.usages if chosen(request)]
        total = sum(sum(usage.values()) - usage["output_tokens"] for usage in usages)
        return sum(usage["cache_read_input_tokens"] for usage in usages) / total

    def answer(self, protocol, body):
        """A fault, or the blocks, stop reason and usage of a reply."""
        if self.dialect and (refusal := self.dialect.refusal(body)):
            return refusal
        request = protocol.request_of(body)
        prompt = protocol.prompt_of(body, request)
        if protocol is messages_api and len(prompt.breakpoints) > MAX_BREAKPOINTS:
            return Status(400, "A maximum of 4 blocks with cache_control may be provided.")
        read = self._cache.read(prompt, protocol.LOOKBACK)
        reply = self._ask(request)
        if isinstance(reply, Status | ErrorEvent | Dropped):
            return reply
        blocks, reason = finished(reply, self.salt + json.dumps(request["messages"][-2:]))
        blocks = self.dialect.blocks(body, blocks) if self.dialect else blocks
        written = max(0, self._cache.write(prompt) - read)
        usage = {
            "input_tokens": prompt.tokens - read - written,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": written,
            "output_tokens": len(json.dumps(blocks)) // 4,
        }
        if reason == "max_tokens":
            usage["output_tokens"] = request["max_tokens"]
        usage = self.dialect.usage(usage) if self.dialect else usage
        self.usages.append((request, usage))
        return blocks, reason, usage

    def _ask(self, request):
        if self.answers_probes and (reply := _probe_reply(request)):
            self.probes.append(request)
            return reply
        with self._lock:
            self.requests.append(request)
            self._active += 1
            self.peak = max(self.peak, self._active)
        try:
            return self.respond(request)
        except Exception as error:
            self._failures.append(error)
            # A status that is never retried, so that a broken test ends at once.
            return Status(401, f"The responder raised {error!r}")
        finally:
            with self._lock:
                self._active -= 1


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        self.server.connections.add(self.connection)
        with contextlib.suppress(ConnectionError):
            super().handle()
        self.server.connections.discard(self.connection)

    def log_message(self, *_):
        pass

    def do_POST(self):
        size = int(self.headers["Content-Length"])
        if len(data := self.rfile.read(size)) < size:
            raise ConnectionResetError
        body, path = json.loads(data), self.path.partition("?")[0]
        protocol = next((p for end, p in PROTOCOLS.items() if path.endswith(end)), None)
        if protocol is None:
            return self._refuse(messages_api, Status(404, f"No such path: {path}"))
        self.server.keys.add(self.headers["X-Api-Key"] or self.headers["Authorization"])
        if dialect := self.server.dialect:
            dialect.seen.append((self.path, self.headers, body))
        if "model" not in body:  # The clouds have it in the path.
            body = {**body, "model": re.search("/models?/([^/:]+)", path)[1]}
        reply, model = self.server.answer(protocol, body), self.server.reports or body["model"]
        if isinstance(reply, Status):
            return self._refuse(protocol, reply)
        if isinstance(reply, ErrorEvent | Dropped):
            return self._break_off(protocol, body, reply)
        if not (body.get("stream") or path.endswith(BEDROCK)):
            return self._send(json.dumps(protocol.whole(model, *reply)), "application/json")
        reshape = [dialect.deltas] if dialect and protocol is chat_api else []
        stream = "".join(protocol.frames(model, *reply, *reshape))
        return self._send(bedrock_api.framed(stream) if path.endswith(BEDROCK) else stream)

    def _refuse(self, protocol, fault):
        wait = "" if fault.retry_after is None else f"Retry-After: {fault.retry_after}\r\n"
        body = protocol.error(fault.kind, fault.message)
        body["error"] |= fault.fields or {}
        self._send(json.dumps(body), "application/json", fault.code, wait)

    def _break_off(self, protocol, body, fault):
        usage = {"input_tokens": 1, "cache_read_input_tokens": 0, "output_tokens": 1}
        begun = "".join(protocol.frames(body["model"], *finished("A partial reply"), usage)[:3])
        if isinstance(fault, Dropped):
            self.close_connection = True
            self._send(begun, missing=0 if fault.cleanly else 100, headers="Connection: close\r\n")
        elif body.get("stream"):
            self._send(begun + protocol.frame(protocol.error(fault.kind, fault.message)))
        else:
            self._refuse(protocol, Status(529, fault.message, kind=fault.kind))

    def _send(self, text, kind="text/event-stream", code=200, headers="", missing=0):
        data = text if isinstance(text, bytes) else text.encode()
        head = f"HTTP/1.1 {code} Scripted\r\nContent-Type: {kind}\r\n{headers}"
        self.wfile.write(f"{head}Content-Length: {len(data) + missing}\r\n\r\n".encode() + data)
