"""One guest, as the host sees it. Nothing that it sends is trusted."""

import json
import threading
from collections.abc import Callable
from dataclasses import asdict

from tthe.errors import Outage
from tthe.sandboxes.base import MESSAGE_BYTES, Ending, GuestEnded, Quota
from tthe.sandboxes.inside import frames
from tthe.util.values import Json

MESSAGE_DEPTH = 100
_UNREAD_BYTES = 2 * MESSAGE_BYTES
_PATIENCE_SECONDS = 120


def _too_deep(value: Json) -> bool:
    level = [value]
    for _ in range(MESSAGE_DEPTH + 1):
        level = [item for item in level if isinstance(item, list | dict)]
        if not level:
            return False
        level = [item for box in level for item in (box.values() if isinstance(box, dict) else box)]
    return True


class RemoteGuest:
    def __init__(self, number: int, post: Callable[[bytes], None], aliases: dict[str, str]) -> None:
        """`aliases` gives fixed names to paths that differ from run to run."""
        self._number, self._post, self._aliases = number, post, aliases
        self._changed = threading.Condition()
        self._unread = bytearray()
        self._lines = 0
        self._printed = bytearray()
        self._ready = self._gone = False
        self._ending: tuple[Ending, str] | None = None
        self._outage: str | None = None

    def send(self, message: Json) -> None:
        self._post(frames.frame(frames.DATA, self._number, json.dumps(message).encode() + b"\n"))

    def receive(self, seconds: float) -> Json:
        with self._changed:
            if not self._changed.wait_for(
                lambda: self._lines or self._ending or self._outage,
                min(seconds, threading.TIMEOUT_MAX),
            ):
                raise TimeoutError
            if self._lines:
                return self._take_message()
            if self._ending:
                raise GuestEnded(*self._ending)
            raise Outage(self._outage)

    def output(self) -> str:
        with self._changed:
            return self._aliased(self._printed.decode(errors="replace"))

    def begin(self, quota: Quota) -> None:
        """Returns when the guest is confined, so that starting is on nobody's clock."""
        self._post(frames.frame(frames.START, self._number, json.dumps(asdict(quota)).encode()))
        with self._changed:
            self._changed.wait_for(lambda: self._ready or self._gone, _PATIENCE_SECONDS)
            if not self._ready:
                raise Outage(self._outage or "The sandbox could not start a guest.")

    def stop(self) -> bool:
        """Whether the guest is gone."""
        self._post(frames.frame(frames.STOP, self._number))
        with self._changed:
            return self._changed.wait_for(lambda: self._gone, _PATIENCE_SECONDS)

    def lose(self, reason: str) -> None:
        with self._changed:
            self._outage, self._gone = reason, True
            self._changed.notify_all()

    def hear(self, kind: int, body: bytes) -> None:
        with self._changed:
            if kind == frames.READY:
                self._ready = True
            elif kind == frames.FAILED:
                self._outage = f"The sandbox could not confine: {json.loads(body)['failure']}."
            elif kind == frames.OUTPUT:
                self._printed += body
            elif kind == frames.DATA and not self._ending:
                self._buffer(body)
            elif kind == frames.ENDED:
                self._end(*json.loads(body))
            self._changed.notify_all()

    def _buffer(self, data: bytes) -> None:
        self._unread += data
        self._lines += data.count(b"\n")
        if not self._lines and len(self._unread) > MESSAGE_BYTES:
            self._reject(f"sent a message of more than {MESSAGE_BYTES} bytes")
        elif len(self._unread) > _UNREAD_BYTES:
            self._reject("flooded the channel")

    def _end(self, status: Ending, detail: str) -> None:
        if status == "exited" and self._unread and not self._unread.endswith(b"\n"):
            status, detail = "protocol", "left half a message"
        self._ending, self._gone = self._ending or (status, detail), True

    def _take_message(self) -> Json:
        size = self._unread.index(b"\n")
        line = self._unread[:size]
        del self._unread[: size + 1]
        self._lines -= 1
        if size > MESSAGE_BYTES:
            raise self._reject(f"sent a message of more than {MESSAGE_BYTES} bytes")
        try:
            message = json.loads(self._aliased(line.decode()))
        except (ValueError, RecursionError):
            raise self._reject("sent something that is not JSON") from None
        if _too_deep(message):
            raise self._reject(f"sent a message nested more than {MESSAGE_DEPTH} deep")
        return message

    def _reject(self, detail: str) -> GuestEnded:
        self._ending = ("protocol", detail)
        self._unread.clear()
        self._lines = 0
        self._post(frames.frame(frames.STOP, self._number))
        return GuestEnded("protocol", detail)

    def _aliased(self, text: str) -> str:
        for path, alias in self._aliases.items():
            text = text.replace(path, alias)
        return text
