"""The one stream between host and warden, which carries all guests of a warm parent."""

from __future__ import annotations

import struct
from collections.abc import Iterator

# To the warden.
START, STOP = 1, 2
# Either way: bytes of a guest's channel.
DATA = 3
# To the host. READY and FAILED concern the warm parent when their guest number is 0.
READY, FAILED, OUTPUT, ENDED = 4, 5, 6, 7

_HEADER = struct.Struct("<BII")


def frame(kind: int, guest: int, body: bytes = b"") -> bytes:
    return _HEADER.pack(kind, guest, len(body)) + body


def take_frames(buffer: bytearray) -> Iterator[tuple[int, int, bytes]]:
    """Removes each complete frame from the start of `buffer`."""
    while len(buffer) >= _HEADER.size:
        kind, guest, size = _HEADER.unpack_from(buffer)
        end = _HEADER.size + size
        if len(buffer) < end:
            return
        body = bytes(buffer[_HEADER.size : end])
        del buffer[:end]
        yield kind, guest, body
