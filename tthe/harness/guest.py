"""Runs a `ctx` harness on one task, inside a sandbox."""

import sys
import types
from collections.abc import Callable, Iterable
from typing import Any

from tthe.harness.fences import extract_code
from tthe.harness.inside.folder import failed, failure, unpack
from tthe.harness.inside.line import Line

FILE = "harness.py"


class Record(dict[str, Any]):
    """A dict whose keys are attributes too."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"no `{name}` here, only {', '.join(self)}") from None


def records(value: Any) -> Any:
    if isinstance(value, dict):
        return Record({key: records(item) for key, item in value.items()})
    return [records(item) for item in value] if isinstance(value, list) else value


class LimitReached(Exception):
    """The solve has used up its calls or tokens."""


def _value(result: dict[str, Any]) -> Any:
    if "limit" in result:
        raise LimitReached(result["limit"])
    if "error" in result:
        raise ValueError(result["error"])
    return records(result["value"])


def _request(prompt: Any, system: str, **settings: Any) -> dict[str, Any]:
    messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
    return {"op": "llm", "messages": messages, "system": system or "", **settings}


class Context:
    """A harness's `ctx`."""

    LimitReached = LimitReached
    extract_code = staticmethod(extract_code)

    def __init__(self, line: Line, order: dict[str, Any]) -> None:
        self._line = line
        self.notes: str = order["files"].get("notes.md", "")
        self.rules: str = order["rules"]
        for name in order["tools"]:
            setattr(self, name, self._tool(name))

    def _tool(self, name: str) -> Callable[..., Any]:
        def tool(*positional: Any, **named: Any) -> Any:
            return self._one({"op": "tool", "name": name, "positional": positional, "named": named})

        return tool

    def _one(self, call: dict[str, Any]) -> Any:
        return _value(self._line.call([call])[0])

    def chat(
        self,
        messages: Any,
        system: str = "",
        tools: Iterable[Any] = (),
        max_tokens: int | None = None,
        temperature: float | None = None,
    ) -> Any:
        settings = {"max_tokens": max_tokens, "temperature": temperature}
        return self._one(_request(messages, system, tools=list(tools), **settings))

    def llm(
        self,
        prompt: Any,
        system: str = "",
        max_tokens: int | None = None,
        temperature: float | None = None,
    ) -> Any:
        return self.chat(prompt, system, (), max_tokens, temperature).text

    def llm_many(
        self,
        prompts: Iterable[Any],
        system: str = "",
        max_tokens: int | None = None,
        temperature: float | None = None,
    ) -> list[Any]:
        settings = {"max_tokens": max_tokens, "temperature": temperature}
        calls = [_request(prompt, system, **settings) for prompt in prompts]
        return [_value(result).text for result in self._line.call(calls)]

    def examples(self, k: int = 4, text: str | None = None) -> Any:
        return self._one({"op": "examples", "k": k, "text": text})

    def log(self, text: Any) -> None:
        self._one({"op": "log", "text": str(text)})

    def remaining(self) -> Any:
        return self._one({"op": "remaining"})


def _run(order: dict[str, Any], line: Line) -> dict[str, Any]:
    folder = unpack(order["files"])
    module = sys.modules["harness"] = types.ModuleType("harness")
    module.__file__ = folder + FILE
    source = order["files"][FILE].removeprefix("\ufeff")
    try:
        exec(compile(source, module.__file__, "exec"), module.__dict__)
    except BaseException as error:
        return failure("load_failed", error, folder)
    if not callable(solve := getattr(module, "solve", None)):
        return failed("bad_contract", "The harness defines no `solve(task, ctx)`.")
    try:
        answer = solve(records(order["task"]), Context(line, order))
    except LimitReached as error:
        return failure("limit_reached", error, folder)
    except BaseException as error:
        never_entered = error.__traceback__ and error.__traceback__.tb_next is None
        wrong_signature = never_entered and isinstance(error, TypeError)
        return failure("bad_contract" if wrong_signature else "crashed", error, folder)
    if not isinstance(answer, str):
        return failed("bad_contract", f"`solve` returned {type(answer).__name__}, not str.")
    return {"type": "done", "answer": answer}


def main(channel: Any) -> None:
    channel.send(_run(channel.receive(), Line(channel)))
