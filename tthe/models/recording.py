"""Recorded replies: a JSON Lines file that a live run writes and the `replay` provider reads."""

import json
from pathlib import Path

from pydantic import BaseModel, ValidationError

from tthe.errors import BadInput, Outage
from tthe.models.provider import Order
from tthe.models.types import Call, Reply, Stop
from tthe.util.text_files import read_text
from tthe.util.values import Json, digest, head_and_tail, well_formed


class RecordedReply(BaseModel):
    role: str
    key: str
    asked: str = ""
    """For the reader: an excerpt of the request."""
    content: list[Json]
    stop: Stop
    detail: str = ""
    usage: dict[str, int] = {}


def recording_key(call: Call) -> str:
    """Our own prompts go by their place in the run, so that they can be reworded."""
    return call.place or digest(call.request.spelled(), call.draw, call.repeat)


def _excerpt(call: Call) -> str:
    if call.role == "grader":  # Its requests quote gold.
        return ""
    last = json.dumps(call.request.messages[-1:], ensure_ascii=False)
    return well_formed(head_and_tail(last, 240))


def read_recording(path: Path) -> dict[str, RecordedReply]:
    entries = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip():
            try:
                entry = RecordedReply.model_validate_json(line)
            except ValidationError:
                raise BadInput(f"Line {number} of {path} is not a recorded reply.") from None
            entries[entry.key] = entry
    return entries


class ReplayProvider:
    def __init__(self, path: Path | None) -> None:
        if path is None:
            raise BadInput('model.provider = "replay" needs a file in model.recording.')
        self._path = path
        self._entries = read_recording(path)
        self.version = digest([entry.model_dump() for entry in self._entries.values()])

    def send(self, order: Order) -> Reply:
        call = order.call
        entry = self._entries.get(recording_key(call))
        if entry is None:
            raise BadInput(
                f"{self._path} has no recorded reply to this {call.role} request:"
                f" {call.place or _excerpt(call)}. A recording covers only the run that made it;"
                " use a live provider for any other."
            )
        usage = order.usage(**entry.usage)
        return Reply(content=entry.content, stop=entry.stop, usage=usage, detail=entry.detail)


class Recorder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._entries: dict[str, RecordedReply] = {}
        self._existing()  # A wrong file is refused before anything is paid for.

    def add(self, call: Call, reply: Reply) -> None:
        key = recording_key(call)
        self._entries[key] = RecordedReply(
            role=call.role,
            key=key,
            asked="" if call.place else _excerpt(call),
            content=reply.content,
            stop=reply.stop,
            detail=reply.detail,
            usage=reply.usage.counts(),
        )

    def save(self) -> None:
        """Merge into the file. The caller keeps other writers out."""
        if not self._entries:
            return
        entries = sorted((self._existing() | self._entries).values(), key=lambda e: (e.role, e.key))
        lines = [entry.model_dump_json(exclude_defaults=True) + "\n" for entry in entries]
        partial = self.path.with_name(f".{self.path.name}.partial")
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            partial.write_text("".join(lines), encoding="utf-8")
            partial.replace(self.path)
        except OSError as error:
            raise Outage(f"Cannot write the recording {self.path}: {error.strerror}.") from None

    def _existing(self) -> dict[str, RecordedReply]:
        return read_recording(self.path) if self.path.exists() else {}
