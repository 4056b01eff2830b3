"""Runs one harness on one task, inside a sandbox. It imports nothing from tthe."""

import linecache
import re
import sys
import threading
import traceback
import types
from collections.abc import Callable, Iterable
from typing import Any

FILE = "harness.py"
# One pass finds all three forms, so that no closing fence is taken for an opening one.
FENCE = re.compile(
    r"""
    ```(?:(?:sql|python)[ \t]+)?(?P<inline>[^\n]+?)```
    | (?P<fence>`{3,})[\w+\#.-]*[ \t]*\r?\n(?P<block>.*?)(?:(?P=fence)|\Z)
    | ^```(?!`)(?:(?:sql|python)[ \t]+)?(?P<begun>.*?)(?:```|\Z)
    """,
    re.DOTALL | re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)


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


class Line:
    """Calls to the broker from any number of threads, over one channel."""

    def __init__(self, channel: Any) -> None:
        self._channel = channel
        self._changed = threading.Condition()
        self._answers: dict[int, Any] = {}
        self._sent = 0
        self._reading = False

    def call(self, calls: list[dict[str, Any]]) -> list[Any]:
        with self._changed:
            number = self._sent = self._sent + 1
        alone = threading.active_count() == 1
        main = threading.current_thread() is threading.main_thread()
        self._channel.send(
            {"type": "calls", "id": number, "alone": alone, "main": main, "calls": calls}
        )
        return [_value(result) for result in self._answer(number)]

    def _answer(self, number: int) -> Any:
        """Whichever thread is waiting reads for all, so that a lone harness needs no thread."""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: number in self._answers or not self._reading)
                if number in self._answers:
                    return self._answers.pop(number)
                self._reading = True
            message = self._channel.receive()
            with self._changed:
                self._answers[message["id"]] = message["results"]
                self._reading = False
                self._changed.notify_all()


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
        return self._line.call([call])[0]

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
        return [reply.text for reply in self._line.call(calls)]

    def examples(self, k: int = 4, text: str | None = None) -> Any:
        return self._one({"op": "examples", "k": k, "text": text})

    def log(self, text: Any) -> None:
        self._one({"op": "log", "text": str(text)})

    def remaining(self) -> Any:
        return self._one({"op": "remaining"})

    @staticmethod
    def extract_code(text: str) -> str:
        found = list(FENCE.finditer(text))
        blocks = [body for it in found if (body := it["block"] or it["begun"] or "").strip()]
        code = (blocks or [it["inline"] for it in found if it["inline"]] or [text])[-1]
        # Only whole blank lines go from the front: a function body keeps its indentation.
        return re.sub(r"\A\s*\n", "", code).rstrip()


def _failure(status: str, error: BaseException) -> dict[str, Any]:
    """Only the harness's own frames: the others hold this machine's paths."""
    if isinstance(error, MemoryError):
        status = "out_of_memory"
    elif isinstance(error, SystemExit):
        status = "exited"
    elif isinstance(error, LimitReached):
        status = "limit_reached"
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == FILE]
    lines = traceback.format_list(frames[-8:]) + traceback.format_exception_only(error)
    return {"type": "failed", "status": status, "detail": "".join(lines).strip()[-4000:]}


def _breach(detail: str) -> dict[str, Any]:
    return {"type": "failed", "status": "bad_contract", "detail": detail}


def _run(order: dict[str, Any], line: Line) -> dict[str, Any]:
    source = order["files"][FILE]
    module = sys.modules["harness"] = types.ModuleType("harness")
    linecache.cache[FILE] = (len(source), None, source.splitlines(keepends=True), FILE)
    try:
        exec(compile(source.removeprefix("\ufeff"), FILE, "exec"), module.__dict__)
    except BaseException as error:
        return _failure("load_failed", error)
    if not callable(solve := getattr(module, "solve", None)):
        return _breach("The harness defines no `solve(task, ctx)`.")
    try:
        answer = solve(records(order["task"]), Context(line, order))
    except BaseException as error:
        never_entered = error.__traceback__ and error.__traceback__.tb_next is None
        wrong_signature = never_entered and isinstance(error, TypeError)
        return _failure("bad_contract" if wrong_signature else "crashed", error)
    if not isinstance(answer, str):
        return _breach(f"`solve` returned {type(answer).__name__}, not str.")
    return {"type": "done", "answer": answer}


def main(channel: Any) -> None:
    channel.send(_run(channel.receive(), Line(channel)))
