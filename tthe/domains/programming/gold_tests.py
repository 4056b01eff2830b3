"""Decoding hidden tests. LiveCodeBench's are base64 of zlib of a pickle of JSON text."""

import base64
import pickletools
import zlib

from tthe.domains.programming.problems import Case, read_cases
from tthe.util.values import Json

DECODED_BYTES = 2**30

_FRAMING = {"PROTO", "FRAME", "MEMOIZE", "PUT", "BINPUT", "STOP"}
_TEXT = {"UNICODE", "SHORT_BINUNICODE", "BINUNICODE", "BINUNICODE8"}


def hidden_cases(value: Json, function: str | None) -> list[Case]:
    """Raises `ValueError`."""
    encoded = isinstance(value, str) and not value.lstrip().startswith(("[", "{"))
    return read_cases(_pickled_text(_inflated(value)) if encoded else value, function)


def _inflated(text: str) -> bytes:
    inflater = zlib.decompressobj()
    try:
        data = inflater.decompress(base64.b64decode(text), DECODED_BYTES)
    except (ValueError, zlib.error):
        raise ValueError("they are neither JSON nor in LiveCodeBench's encoding") from None
    if not inflater.eof:
        raise ValueError(f"they are cut short, or come to more than {DECODED_BYTES} bytes")
    return data


def _pickled_text(data: bytes) -> str:
    """The pickle is only listed, never loaded, so none of its opcodes runs."""
    texts = []
    for opcode, argument, _ in pickletools.genops(data):
        if opcode.name in _TEXT:
            texts.append(str(argument))
        elif opcode.name not in _FRAMING:
            raise ValueError(f"their pickle holds more than text (opcode {opcode.name})")
    if len(texts) != 1:
        raise ValueError("their pickle is not one text")
    return texts[0]
