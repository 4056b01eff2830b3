"""Chat messages, in the shapes of the common APIs and frameworks, as plain turns."""

import json
import re

from tthe.tasks.spreadsheets import composed
from tthe.util.values import Json, well_formed

Turn = dict[str, str]
"""`role`, which is `user` or `assistant`, and `content`, which is text."""

USER, ASSISTANT = "user", "assistant"
ROLES: dict[str, str | None] = {
    **dict.fromkeys((USER, "human", "customer"), USER),
    **dict.fromkeys((ASSISTANT, "ai", "model", "gpt", "bot", "agent"), ASSISTANT),
    **dict.fromkeys(("system", "developer", "tool", "function", "ipython", "observation")),
}
WRAPPERS = {
    USER: ("messages", "contents", "input", "question", "query", "prompt", "message", "text"),
    ASSISTANT: ("messages", "choices", "message", "output", "answer", "response", "text"),
}
"""The keys under which a logged request, or reply, holds what was said."""
TEXT_PARTS = (None, "text", "input_text", "output_text")
MEDIA = ("image", "audio", "video", "file", "document", "blob", "uri", "inline")
DEEPEST = 8
LIKE_JSON = re.compile(r'\s*(\[\s*)?\{\s*"')
_DECODER = json.JSONDecoder(strict=False)


class Unreadable(ValueError):
    """Says what a log's entry has, which cannot be read without losing a part of the task."""


def asked(value: Json) -> list[Turn]:
    """The conversation up to the user's last turn. Empty where there is none.

    Raises `Unreadable`.
    """
    found = _turns(value, USER)
    return found[:-1] if found and found[-1]["role"] == ASSISTANT else found


def replied(value: Json) -> str:
    """What the assistant said after the user's last turn."""
    try:
        found = _turns(value, ASSISTANT)
    except Unreadable:
        return ""
    return found[-1]["content"] if found and found[-1]["role"] == ASSISTANT else ""


def _turns(value: Json, speaker: str) -> list[Turn]:
    """Bare text is `speaker`'s. System prompts and tool calls belong to the agent, and go."""
    found: list[Turn] = []
    for message in _messages(value, speaker, DEEPEST):
        role, text = _said(message)
        if not (role and text):
            continue
        if found and found[-1]["role"] == role:
            found[-1]["content"] += f"\n\n{text}"
        else:
            found.append({"role": role, "content": text})
    return found


def decoded(value: Json) -> Json:
    """Logs hold JSON as text, sometimes twice over. Other text stays as it is."""
    while isinstance(value, str) and value.lstrip().startswith(("[", "{", '"')):
        try:
            value = _DECODER.decode(value)
        except (ValueError, RecursionError):
            break
    return value


def _messages(value: Json, speaker: str, depth: int) -> list[Json]:
    value = decoded(value) if depth else None
    if isinstance(value, str):
        if speaker == USER and LIKE_JSON.match(value):
            raise Unreadable("messages that are not valid JSON, perhaps cut short")
        return [{"role": speaker, "content": value}]
    if isinstance(value, list):
        if any(_sender(item) for item in value):
            return value
        # Of several replies the first will do. Which of several values was asked cannot be told.
        return _first(value, speaker, depth) if speaker == ASSISTANT or len(value) == 1 else []
    if not isinstance(value, dict):
        return []
    if _sender(value) and not value.get("messages"):
        return [value]
    # `kwargs` and `args` are those of a traced function.
    inside = [value.get(key) for key in (*WRAPPERS[speaker], "kwargs", "args")]
    return _first([*value.values()] if len(value) == 1 else inside, speaker, depth)


def _first(values: list[Json], speaker: str, depth: int) -> list[Json]:
    return next(filter(None, (_messages(item, speaker, depth - 1) for item in values if item)), [])


def _sender(message: Json) -> str:
    """The role as the log spells it. Empty for what is no message."""
    if isinstance(message, list | tuple):
        name = message[0] if len(message) == 2 else ""
        return name if isinstance(name, str) and name in ROLES else ""
    if not isinstance(message, dict):
        return ""
    if name := message.get("role"):
        return str(name)
    inner = message.get("kwargs") if message.get("lc") else message
    name = isinstance(inner, dict) and (inner.get("from") or inner.get("type"))
    return name if isinstance(name, str) and name in ROLES else ""


def _said(message: Json) -> tuple[str | None, str]:
    sender = _sender(message)
    if sender and (name := sender.strip().lower()) not in ROLES:
        raise Unreadable(f"a message from `{sender[:40]}`. Call its role `user` or `assistant`")
    if not (role := sender and ROLES[name]):
        return None, ""
    if isinstance(message, dict):
        inner = message.get("kwargs") or message.get("data")
        body = inner if isinstance(inner, dict) else message
        content = body.get("content") or body.get("parts") or body.get("value") or body.get("text")
    else:
        content = message[1]
    if isinstance(content, list):
        text = "\n".join(filter(None, map(_part_text, content)))
    else:
        text = _part_text(content)
    return role, (text if text.isascii() else composed(well_formed(text))).strip()


def _part_text(part: Json) -> str:
    """An image or a file leaves a mark, so that no reader takes the rest for all there was."""
    if not isinstance(part, dict):
        return "" if part is None else str(part)
    kind, text = part.get("type"), part.get("text") or part.get("content")
    if kind in TEXT_PARTS and isinstance(text, str):
        return "" if part.get("thought") else text
    names = str(kind or [key for key, item in part.items() if item])
    return "[attachment left out]" if any(word in names for word in MEDIA) else ""
