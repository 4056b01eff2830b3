"""Serves one guest's calls: counts them against the limits, and records them."""

import threading
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby

from pydantic import ValidationError

from tthe.experiment import Experiment
from tthe.harness.messages import OPERATION, Calls, Examples, Log, ModelCall, ToolCall
from tthe.models.types import Call, Model, Usage
from tthe.util.clock import Clock
from tthe.util.concurrency import gather
from tthe.util.tools import Tool, ToolError, problems
from tthe.util.values import Json, canonical, head_and_tail, sha256

LOG_LINES = 200
LOG_CHARACTERS = 2000
CHARACTERS_PER_TOKEN = 4

UseTool = Callable[[Tool, dict[str, Json]], Json]


@dataclass
class _Slot:
    """A call's place in the trace, taken when it arrives and filled when it ends."""

    main: bool
    event: Json = None
    usage: Usage | None = None


@dataclass
class Broker:
    experiment: Experiment
    model: Model
    tools: Mapping[str, Tool]
    use_tool: UseTool
    draw: int
    examples: Callable[[int, str | None], list[Json]]
    clock: Clock = field(default_factory=Clock)

    def __post_init__(self) -> None:
        self._lock = threading.Lock()
        self._slots: list[_Slot] = []
        self._used: Counter[str] = Counter()
        self._asked: Counter[str] = Counter()

    def admit(self, message: Calls) -> Callable[[], list[Json]]:
        """Count the calls in the order given, and return the work that answers them at once."""
        with self._lock:
            jobs = [self._admit(call, message.main) for call in message.calls]
        return lambda: gather(lambda job: job(), jobs)

    def _admit(self, call: Json, main: bool) -> Callable[[], Json]:
        try:
            operation = OPERATION.validate_python(call)
        except ValidationError as error:
            return partial(dict, error=problems(error))
        if isinstance(operation, ModelCall):
            return self._admit_model_call(operation, main)
        if isinstance(operation, ToolCall | Examples):
            if self._left()["tool_calls"] < 1:
                return self._refusal("tool_calls")
            self._used["tool_calls"] += 1
            if isinstance(operation, Examples):
                return partial(self._find_examples, operation, self._slot(main))
            return partial(self._run_tool, operation, self._slot(main))
        if isinstance(operation, Log) and self._used["log"] < LOG_LINES:
            self._used["log"] += 1
            text = head_and_tail(operation.text, LOG_CHARACTERS)
            self._slot(main).event = {"kind": "log", "text": text}
        return partial(dict, value=self._left())

    def _admit_model_call(self, operation: ModelCall, main: bool) -> Callable[[], Json]:
        settings = self.experiment.model
        request = operation.request(max(settings.max_tokens, settings.agent_max_tokens))
        spelled = canonical(vars(request))
        estimate = len(spelled) // CHARACTERS_PER_TOKEN
        for limit, needed in (("model_calls", 1), ("tokens", estimate)):
            if self._left()[limit] < needed:
                return self._refusal(limit)
        # Held back until the real count is known, so that at most one reply overshoots the limit.
        estimate += request.max_tokens or settings.max_tokens
        self._used.update(model_calls=1, tokens=estimate)
        key = sha256(spelled)
        call = Call("solver", request, self.draw, repeat=self._asked[key])
        self._asked[key] += 1
        return partial(self._ask, call, estimate, self._slot(main))

    def _slot(self, main: bool) -> _Slot:
        self._slots.append(_Slot(main))
        return self._slots[-1]

    def _left(self) -> dict[str, int]:
        limits = self.experiment.limits
        names = ("model_calls", "tool_calls", "tokens")
        return {name: max(0, getattr(limits, name) - self._used[name]) for name in names}

    def _refusal(self, limit: str) -> Callable[[], Json]:
        allowed = getattr(self.experiment.limits, limit)
        return partial(dict, limit=f"a solve may use {allowed} {limit.replace('_', ' ')}")

    def _ask(self, call: Call, estimate: int, slot: _Slot) -> Json:
        with self.clock.paused():
            reply = self.model.ask(call)
        with self._lock:
            self._used["tokens"] += reply.usage.tokens - estimate
        slot.usage = reply.usage
        slot.event = {
            "kind": "llm",
            "system": call.request.system,
            "messages": call.request.messages,
            "tools": call.request.tools,
            "reply": reply.content,
            "stop": reply.stop,
            "detail": reply.detail,
        }
        message = {"role": "assistant", "content": reply.content}
        value = {"text": reply.text, "tool_calls": reply.tool_calls, "stop": reply.stop}
        return {"value": {**value, "message": message}}

    def _find_examples(self, call: Examples, slot: _Slot) -> Json:
        found = self.examples(call.k, call.text)
        arguments = call.model_dump(exclude={"op"}, exclude_none=True)
        slot.event = {"kind": "tool", "name": "examples", "arguments": arguments, "result": found}
        return {"value": found}

    def _run_tool(self, call: ToolCall, slot: _Slot) -> Json:
        arguments = call.named
        try:
            if call.name not in self.tools:
                raise ToolError(f"there is no tool `{call.name}`")
            arguments = self.tools[call.name].bind(call.positional, call.named)
            with self.clock.charged():
                result = {"value": self.use_tool(self.tools[call.name], arguments)}
        except ToolError as error:
            result = {"error": str(error)}
        shown = result.get("value", result)
        slot.event = {"kind": "tool", "name": call.name, "arguments": arguments, "result": shown}
        return result

    def events(self) -> list[Json]:
        """Calls from a harness's own threads arrive in any order, so they are sorted."""
        ordered: list[Json] = []
        for main, slots in groupby(self._slots, key=lambda slot: slot.main):
            events = [slot.event for slot in slots if slot.event]
            ordered += events if main else sorted(events, key=canonical)
        return ordered

    def usage(self) -> list[Usage]:
        return sorted((slot.usage for slot in self._slots if slot.usage), key=lambda u: u.key)
