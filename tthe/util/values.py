"""JSON values, their hashes, and how long ones are shortened for reading."""

import hashlib
import json
from typing import Any, TypeAlias

Json: TypeAlias = Any

_CANONICAL = json.JSONEncoder(sort_keys=True, separators=(",", ":"))


def canonical(value: Json) -> str:
    """One spelling per value, so that equal values get equal hashes."""
    return _CANONICAL.encode(value)


def sha256(data: bytes | str) -> str:
    raw = data.encode(errors="surrogatepass") if isinstance(data, str) else data
    return hashlib.sha256(raw).hexdigest()


def digest(*values: Json) -> str:
    return sha256(canonical(values))


def as_text(value: Json) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def well_formed(text: str) -> str:
    """JSON can carry lone surrogates, which Parquet, terminals and endpoints refuse."""
    return text.encode(errors="replace").decode()


def head_and_tail(text: str, limit: int) -> str:
    """About `limit` characters of `text`, saying how much was left out of the middle."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[... {len(text) - 2 * half} characters left out ...]\n{text[-half:]}"
