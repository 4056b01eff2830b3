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
from typing import Any

from tthe.harness.fences import extract_code
from tthe.harness.guest import LimitReached, records
from tthe.harness.nearest import index
from tthe.tasks.types import with_earlier_turns

HERE = Path(__file__).resolve().parent


@cache
def file_text(name: str) -> str:
    return (HERE / name).read_bytes().decode("utf-8-sig") if (HERE / name).exists() else ""


@cache
def settings() -> Any:
    return json.loads(file_text("runtime.json"))


class Context:
    LimitReached = LimitReached
    extract_code = staticmethod(extract_code)

    def __init__(self, ask: Callable[..., Any], tools: dict[str, Any], prompt: str) -> None:
        self.notes, self.rules = file_text("notes.md"), settings()["rules"]
        self._ask, self._prompt = ask, prompt
        self._left, self._lock = dict(settings()["limits"]), threading.Lock()
        self._turns: dict[str, Any] = {}
        for name, tool in tools.items():
            setattr(self, name, self._counted(tool))

    def _take(self, limit: str) -> None:
        with self._lock:
            if self._left[limit] < 1 or (limit == "model_calls" and self._left["tokens"] < 1):
                raise LimitReached("The solve has used up its calls or tokens.")
            self._left[limit] -= 1

    def _counted(self, tool: Callable[..., Any]) -> Callable[..., Any]:
        def call(*positional: Any, **named: Any) -> Any:
            self._take("tool_calls")
            return records(tool(*positional, **named))

        return call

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
        systems = [system, *(m["content"] for m in given if m["role"] == "system")]
        most = settings()["model"]["max_tokens"]
        request = {
            "messages": [m for m in given if m["role"] != "system"],
            "system": "\n\n".join(filter(None, systems)),
            "tools": list(tools),
            "max_tokens": min(max_tokens or most, most),
            "temperature": temperature,
        }
        content, is_cut, tokens = self._ask(request, self._turns)
        with self._lock:
            self._left["tokens"] -= tokens
        calls = [block for block in content if block["type"] == "tool_use"]
        reply = {
            "text": "".join(block["text"] for block in content if block["type"] == "text"),
            "tool_calls": calls,
            "stop": "max_tokens" if is_cut else "tool_use" if calls else "end",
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
    return fresh_harness().solve(task, Context(ask, tools(task), text))
