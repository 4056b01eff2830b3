"""Talking to a process in a container, over the connection that the engine attaches to it."""

import contextlib
import socket
import struct
import threading
from collections.abc import Iterator
from typing import Any

STDOUT, STDERR = 1, 2

_FRAME_HEADER = struct.Struct(">BxxxL")


class Streams:
    """The stdin, stdout and stderr of a process in a container."""

    def __init__(self, attached: Any) -> None:
        self._attached = attached
        # The SDK hands out a read-only wrapper of a plain socket, and a TLS one as it is.
        self._socket: socket.socket = getattr(attached, "_sock", attached)
        self._socket.settimeout(None)

    def write(self, data: bytes) -> None:
        """Blocks while the process does not read. What is written after its end is dropped."""
        with contextlib.suppress(OSError):
            self._socket.sendall(data)

    def frames(self) -> Iterator[tuple[int, bytes]]:
        """Pairs of `STDOUT` or `STDERR` and data, until the process ends or `close` is called."""
        with contextlib.suppress(OSError, ValueError), self._socket.makefile("rb") as reader:
            while len(header := reader.read(_FRAME_HEADER.size)) == _FRAME_HEADER.size:
                stream, size = _FRAME_HEADER.unpack(header)
                yield stream, reader.read(size)

    def close(self) -> None:
        """Also wakes the threads that are in `write` or `frames`."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._attached._response.close()
        self._socket.close()

    @contextlib.contextmanager
    def deadline(self, seconds: float) -> Iterator[None]:
        """Closes the streams if the context lasts longer than this."""
        timer = threading.Timer(seconds, self.close)
        timer.daemon = True
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
