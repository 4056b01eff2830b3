"""An answer: the final message, and the host's log of the actions that came before it."""

import json
from dataclasses import asdict, dataclass, field

from pydantic import TypeAdapter, ValidationError

from tthe.util.values import Json, well_formed

# Tool schemas do not say which tools change anything, so their names have to.
READING_WORDS = frozenset({"list", "get", "search", "fetch", "history"})


@dataclass(frozen=True)
class Action:
    tool: str
    arguments: dict[str, Json] = field(default_factory=dict)
    status: int = 200
    result: Json = None

    @property
    def ok(self) -> bool:
        """Some services report a failure in the body of a reply whose status is 200."""
        return self.status < 400 and not (isinstance(self.result, dict) and "error" in self.result)

    @property
    def words(self) -> frozenset[str]:
        return frozenset(self.tool.split("_"))

    @property
    def writes(self) -> bool:
        return not self.words & READING_WORDS

    def reply(self) -> Json:
        """What the caller of the tool gets."""
        return {"ok": self.ok, "status": self.status, "result": self.result}


@dataclass(frozen=True)
class Answer:
    message: str
    actions: tuple[Action, ...] = ()

    def __str__(self) -> str:
        return as_json(asdict(self))


_ANSWER = TypeAdapter(Answer)


def parsed(answer: str) -> Answer | None:
    """None for text that is not an answer of this domain, which an answers file may hold."""
    try:
        return _ANSWER.validate_json(answer)
    except ValidationError:
        return None


def as_json(value: Json) -> str:
    return well_formed(json.dumps(value, ensure_ascii=False))
