"""Serves one guest's calls: counts them against the limits, and records them."""

import threading
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby

from pydantic import ValidationError

from tthe.experiment import Experiment
from tthe.harness import mcp_replies
from tthe.harness.apis.blocks import NeedsOutside
from tthe.harness.apis.bridge import Bridge, refusal
from tthe.harness.messages import (
    OPERATION,
    ApiCall,
    Calls,
    Examples,
    Log,
    McpCall,
    ModelCall,
    ToolCall,
)
from tthe.harness.servers import Offer
from tthe.harness.trace import model_event
from tthe.models.provider import estimate_tokens
from tthe.models.types import Call, Model, Reply, Usage
from tthe.util.clock import Clock
from tthe.util.concurrency import gather
from tthe.util.tools import Tool, ToolError, problems
from tthe.util.values import Json, canonical, digest, head_and_tail

LOG_LINES = 200
LOG_CHARACTERS = 2000
USUAL_REPLY_TOKENS = 4096

Job = Callable[[], Json]


class _PastLimit(Exception):
    pass


@dataclass
class _Slot:
    """A call's place in the trace, taken when it arrives and filled when it ends."""

    main: bool
    event: Json = None
    usage: Usage | None = None

    def note_tool(self, name: str, arguments: Json, result: Json) -> None:
        self.event = {"kind": "tool", "name": name, "arguments": arguments, "result": result}


@dataclass
class Broker:
    experiment: Experiment
    model: Model
    tools: Mapping[str, Tool]
    servers: Callable[[str], Offer]
    """What a host server offers to this solve, by the server's name."""
    draw: int
    examples: Callable[[int, str | None], list[Json]]
    clock: Clock = field(default_factory=Clock)

    def __post_init__(self) -> None:
        self.limit_met = ""
        """The last limit that a call ran into."""
        self._lock = threading.Lock()
        self._slots: list[_Slot] = []
        self._used: Counter[str] = Counter()
        self._asked: Counter[str] = Counter()
        self._bridge = Bridge()

    def admit(self, message: Calls) -> Callable[[], list[Json]]:
        """Count the calls in the order given, and return the work that answers them at once."""
        with self._lock:
            jobs = [self._admit(call, message.main) for call in message.calls]
        return lambda: gather(lambda job: job(), jobs)

    def _admit(self, call: Json, main: bool) -> Job:
        try:
            match operation := OPERATION.validate_python(call):
                case ModelCall():
                    return partial(_as_chat, self._admit_model_call(operation, main))
                case ApiCall():
                    return self._admit_api_call(operation, main)
                case McpCall() if operation.message.method not in mcp_replies.COUNTED:
                    return partial(self._answer_mcp, operation, _Slot(main))
                case McpCall():
                    return partial(self._answer_mcp, operation, self._tool_slot(main))
                case ToolCall():
                    return partial(self._run_tool, operation, self._tool_slot(main))
                case Examples():
                    return partial(self._find_examples, operation, self._tool_slot(main))
                case Log():
                    self._log(operation.text, main)
        except ValidationError as error:
            return partial(dict, error=problems(error))
        except _PastLimit:
            return partial(dict, limit=self.limit_met)
        return partial(dict, value=self._left())

    def _slot(self, main: bool) -> _Slot:
        self._slots.append(_Slot(main))
        return self._slots[-1]

    def _log(self, text: str, main: bool) -> None:
        if self._used["log"] < LOG_LINES:
            self._used["log"] += 1
            self._slot(main).event = {"kind": "log", "text": head_and_tail(text, LOG_CHARACTERS)}

    def _tool_slot(self, main: bool) -> _Slot:
        self._require(tool_calls=1)
        self._used["tool_calls"] += 1
        return self._slot(main)

    def _left(self) -> dict[str, int]:
        limits = self.experiment.limits
        names = ("model_calls", "tool_calls", "tokens")
        return {name: max(0, getattr(limits, name) - self._used[name]) for name in names}

    def _require(self, **needed: int) -> None:
        for limit, amount in needed.items():
            if self._left()[limit] < amount:
                allowed = getattr(self.experiment.limits, limit)
                self.limit_met = f"a solve may use {allowed} {limit.replace('_', ' ')}"
                raise _PastLimit

    def _admit_model_call(self, operation: ModelCall, main: bool) -> Callable[[], Reply]:
        settings = self.experiment.model
        request = operation.request(max(settings.max_tokens, settings.agent_max_tokens))
        estimate = estimate_tokens(request.spelled())
        self._require(model_calls=1, tokens=estimate)
        # Held back until the real count is known, so that calls made at once overshoot little.
        estimate += min(request.max_tokens or settings.max_tokens, USUAL_REPLY_TOKENS)
        self._used.update(model_calls=1, tokens=estimate)
        key = digest(request.spelled())
        call = Call("solver", request, self.draw, repeat=self._asked[key])
        self._asked[key] += 1
        return partial(self._ask, call, estimate, self._slot(main))

    def _admit_api_call(self, call: ApiCall, main: bool) -> Job:
        try:
            wanted = [ModelCall(op="llm", **it) for it in self._bridge.calls(call.api, call.body)]
            asks = [self._admit_model_call(operation, main) for operation in wanted]
        except _PastLimit:
            return partial(dict, value=refusal(self.limit_met))
        except NeedsOutside as error:
            outside = f"The agent asked for {error}."
            return partial(dict, value=refusal(outside), outside=outside)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            why = problems(error) if isinstance(error, ValidationError) else repr(error)
            self._log(f"A request was not sent: {why}", main)
            return partial(dict, value=refusal(why))
        answer = partial(self._bridge.answer, call.api, call.body)
        return lambda: {"value": answer(gather(lambda ask: ask(), asks))}

    def _ask(self, call: Call, estimate: int, slot: _Slot) -> Reply:
        with self.clock.paused():
            reply = self.model.ask(call)
        with self._lock:
            self._used["tokens"] += reply.usage.tokens - estimate
        slot.usage, slot.event = reply.usage, model_event(call.request, reply)
        return reply

    def _find_examples(self, call: Examples, slot: _Slot) -> Json:
        found = self.examples(call.k, call.text)
        slot.note_tool("examples", call.model_dump(exclude={"op"}, exclude_none=True), found)
        return {"value": found}

    def _run_tool(self, call: ToolCall, slot: _Slot) -> Json:
        arguments = call.named
        try:
            if call.name not in self.tools:
                raise ToolError(f"there is no tool `{call.name}`")
            arguments = self.tools[call.name].bind(call.positional, call.named)
            with self.clock.charged():
                result = {"value": self.tools[call.name].call(arguments)}
        except ToolError as error:
            result = {"error": str(error)}
        slot.note_tool(call.name, arguments, result.get("value", result))
        return result

    def _answer_mcp(self, call: McpCall, slot: _Slot) -> Json:
        if call.server not in self.experiment.tools:
            return {"error": f"there is no [tools.{call.server}]"}
        with self.clock.charged():
            return mcp_replies.answer(self.servers(call.server), call.message, slot.note_tool)

    def events(self) -> list[Json]:
        """Calls from a harness's own threads arrive in any order, so they are sorted."""
        ordered: list[Json] = []
        for main, slots in groupby(self._slots, key=lambda slot: slot.main):
            events = [slot.event for slot in slots if slot.event]
            ordered += events if main else sorted(events, key=_place)
        return ordered

    def usage(self) -> list[Usage]:
        return sorted((slot.usage for slot in self._slots if slot.usage), key=lambda u: u.key)


def _place(event: Json) -> tuple[int, str]:
    """The turns of one conversation keep their order."""
    return len(event.get("messages", ())), canonical(event)


def _as_chat(ask: Callable[[], Reply]) -> Json:
    reply = ask()
    message = {"role": "assistant", "content": reply.content}
    value = {"text": reply.text, "tool_calls": reply.tool_calls, "stop": reply.stop}
    return {"value": {**value, "message": message}}
