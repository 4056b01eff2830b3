"""The `task` and `ctx` of a standalone harness."""

import json
import logging
import sys
import threading
import types
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from tthe.harness.fences import extract_code
from tthe.harness.guest import LimitReached, records
from tthe.harness.nearest import index
from tthe.models.faults import FILTERED, OVERFLOW
from tthe.models.provider import blocks_of
from tthe.models.providers.chat import text_of
from tthe.models.providers.tool_calls import as_declared
from tthe.models.sender import EMPTY_TRIES
from tthe.tasks.types import with_earlier_turns
from tthe.util.tools import Tool, ToolError

HERE = Path(__file__).resolve().parent
REFUSALS = (400, 413, 422)
"""The statuses that blame one request."""


@cache
def file_text(name: str) -> str:
    return (HERE / name).read_bytes().decode("utf-8-sig") if (HERE / name).exists() else ""


@cache
def settings() -> Any:
    return json.loads(file_text("runtime.json"))


class Turn(NamedTuple):
    content: list[Any]
    stop: str
    tokens: int = 0
    native: Any = None
    """The turn as it came, since servers want one with tool calls back as it was."""


def calls_in(content: Any) -> list[Any]:
    return [block for block in blocks_of(content) if block["type"] == "tool_use"]


def turn_key(content: Any) -> str:
    """Some servers give the same ids in every turn."""
    return repr([(call["id"], call["name"], call["input"]) for call in calls_in(content)])


class Context:
    LimitReached = LimitReached
    extract_code = staticmethod(extract_code)

    def __init__(self, ask: Callable[[Any], Turn], tools: list[Any], prompt: str) -> None:
        self.notes, self.rules = file_text("notes.md"), settings()["rules"]
        self._ask, self._prompt = ask, prompt
        self._left, self._lock = dict(settings()["limits"]), threading.Lock()
        self._natives: dict[str, Any] = {}
        self.refused: Exception | None = None
        self.answered = False
        for tool in map(Tool.of, tools):
            setattr(self, tool.name, self._counted(tool))

    def _take(self, limit: str) -> None:
        with self._lock:
            if self._left[limit] < 1 or (limit == "model_calls" and self._left["tokens"] < 1):
                raise LimitReached("The solve has used up its calls or tokens.")
            self._left[limit] -= 1

    def _counted(self, tool: Tool) -> Callable[..., Any]:
        def call(*positional: Any, **named: Any) -> Any:
            self._take("tool_calls")
            try:
                return records(tool.call(tool.bind(positional, named)))
            except ToolError as error:
                raise ValueError(str(error)) from None

        return call

    def _turn(self, request: Any) -> Turn:
        """A harness may recover from a silent model or a refused request, so neither raises."""
        try:
            for _ in range(EMPTY_TRIES):
                turn = self._ask(request)
                if turn.stop != "end" or calls_in(turn.content) or text_of(turn.content).strip():
                    self.answered = True
                    return turn
        except Exception as error:
            if (status := getattr(error, "status_code", 0)) not in REFUSALS:
                raise
            self.refused = error
            if status == 413 or OVERFLOW.search(str(error)):
                return Turn([], "context_overflow")
            return Turn([], "refusal" if FILTERED.search(str(error)) else "rejected")
        return Turn([], "empty", turn.tokens)

    def chat(
        self,
        messages: Any,
        system: str = "",
        tools: Iterable[Any] = (),
        max_tokens: int | None = None,
        temperature: float | None = None,
    ) -> Any:
        self._take("model_calls")
        given = [{"role": "user", "content": messages}] if isinstance(messages, str) else messages
        systems = [system, *(text_of(m["content"]) for m in given if m["role"] == "system")]
        request: Any = {
            "messages": [
                {**m, "native": self._natives.get(turn_key(m["content"]), {})}
                for m in given
                if m["role"] != "system"
            ],
            "system": "\n\n".join(filter(None, systems)),
            "tools": list(tools),
            "max_tokens": min(
                max_tokens or settings()["model"]["max_tokens"], settings()["longest"]
            ),
            "temperature": temperature,
        }
        turn = self._turn(request)
        with self._lock:
            self._left["tokens"] -= turn.tokens
        content = blocks_of(turn.content)
        for call in (block for block in content if block["type"] == "tool_use"):
            call["input"] = as_declared(call["name"], call["input"], request["tools"])
        if calls := calls_in(content):
            self._natives[turn_key(content)] = turn.native
        reply = {
            "text": text_of(content, ""),
            "tool_calls": calls,
            "stop": "tool_use" if calls and turn.stop == "end" else turn.stop,
            "message": {"role": "assistant", "content": content},
        }
        return records(reply)

    def llm(
        self,
        prompt: Any,
        system: str = "",
        max_tokens: int | None = None,
        temperature: float | None = None,
    ) -> Any:
        return self.chat(prompt, system, (), max_tokens, temperature).text

    def llm_many(self, prompts: Iterable[Any], *positional: Any, **named: Any) -> list[Any]:
        with ThreadPoolExecutor(16) as threads:
            return list(threads.map(lambda text: self.llm(text, *positional, **named), prompts))

    def examples(self, k: int = 4, text: str | None = None) -> Any:
        self._take("tool_calls")
        known = index(file_text("examples.jsonl"))
        found = known.nearest(text or self._prompt, k, lambda row: row["prompt"] != self._prompt)
        return records(found)

    def log(self, text: Any) -> None:
        logging.getLogger("harness").debug("%s", text)

    def remaining(self) -> Any:
        return records({limit: max(0, left) for limit, left in self._left.items()})


def fresh_harness() -> Any:
    """Loaded for each task, since it evolved with no memory of earlier ones."""
    if str(HERE) not in sys.path:
        sys.path.append(str(HERE))
    module = sys.modules["harness"] = types.ModuleType("harness")
    module.__file__ = str(HERE / "harness.py")
    exec(compile(file_text("harness.py"), module.__file__, "exec", dont_inherit=True), vars(module))
    return module


def answer(ask: Callable[..., Any], tools: Callable[..., Any], prompt: Any, fields: Any) -> Any:
    if not isinstance(prompt, str):
        # The harness evolved on tasks that had no system prompt.
        turns = [turn for turn in prompt if turn["role"] in ("user", "assistant")]
        fields = {**fields, "messages": turns} if len(turns) > 1 else fields
        prompt = turns[-1]["content"]
    prompt = prompt.strip()
    if "dialect" in settings() and (hint := fields.pop("hint", None)):
        prompt = f"{prompt}\n\nHint: {hint}"
    task = records({"id": fields.pop("id", ""), "prompt": prompt, "fields": fields})
    text = with_earlier_turns(prompt, fields.get("messages", []))
    ctx, found = Context(ask, tools(task), text), ""
    try:
        found = fresh_harness().solve(task, ctx)
    finally:
        if ctx.refused and not (ctx.answered and found.strip()):
            raise ctx.refused
    return found
