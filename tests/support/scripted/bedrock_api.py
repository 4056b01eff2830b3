"""Bedrock's InvokeModel: the Messages API's events, each in a frame of AWS's event stream."""

import base64
import json
import struct
import zlib

HEADERS = {":message-type": "event", ":event-type": "chunk", ":content-type": "application/json"}
TEXT = 7


def framed(event_stream):
    lines = [line for line in event_stream.splitlines() if line.startswith("data: ")]
    return b"".join(_frame(line.removeprefix("data: ").encode()) for line in lines)


def _frame(event):
    payload = json.dumps({"bytes": base64.b64encode(event).decode()}).encode()
    headers = b"".join(
        bytes([len(name)]) + name.encode() + struct.pack(">BH", TEXT, len(value)) + value.encode()
        for name, value in HEADERS.items()
    )
    prelude = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    return _checked(_checked(prelude) + headers + payload)


def _checked(data):
    return data + struct.pack(">I", zlib.crc32(data))
