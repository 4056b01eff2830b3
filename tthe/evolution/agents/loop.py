"""The agent loop: ask, run the tools, and end when the agent submits or cannot go on."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tthe.evolution.observe import with_rules
from tthe.models.types import Call, Reply, Request, Role, Usage
from tthe.runs.session import Session
from tthe.util.concurrency import gather
from tthe.util.tools import Tool, ToolError
from tthe.util.values import Json, as_text, well_formed

CALLS_PER_TURN = 24
CONTEXT_SHARE = 0.8

FAILURES: dict[str, str] = {
    "max_tokens": "cut_off",
    "refusal": "refusal",
    "context_overflow": "context_overflow",
    "rejected": "rejected",
}


@dataclass(frozen=True)
class Brief:
    role: Role
    system: str
    opening: Sequence[str]
    """What other agents are shown too comes first, so that the provider can cache it."""
    tools: Sequence[Tool]
    submit: Tool
    """Returns the submission, or raises `ToolError` to have the agent try again."""
    turns: int
    place: str
    scope: str = ""


@dataclass(frozen=True)
class Finish:
    submission: Json
    failure: str | None
    """Its kind, and then the server's words if there are any."""
    transcript: str
    usage: list[Usage]


def run_agent(session: Session, brief: Brief) -> Finish:
    brief = replace(brief, system=with_rules(session, brief.system))
    agent = _Agent(session, brief)
    failure = agent.converse()
    tools = [tool.name for tool in (*brief.tools, brief.submit)]
    record = {"system": brief.system, "tools": tools, "messages": agent.messages}
    transcript = session.store.transcripts.put(json.dumps(record))
    return Finish(agent.submission, failure, transcript, agent.usage)


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


class _Agent:
    def __init__(self, session: Session, brief: Brief) -> None:
        self._session, self._brief = session, brief
        self._tools = {tool.name: tool for tool in (*brief.tools, brief.submit)}
        self.messages: list[Json] = []
        self.usage: list[Usage] = []
        self.submission: Json = None

    def converse(self) -> str | None:
        blocks = [_text(part) for part in self._brief.opening]
        submit, silences = self._brief.submit.name, 0
        for turn in range(self._brief.turns):
            last = turn == self._brief.turns - 1 or self._is_full(blocks)
            if last:
                blocks.append(_text(f"This is your last turn. Call {submit} now."))
            reply = self._ask(blocks, turn)
            if reply.stop in FAILURES:
                return ": ".join(filter(None, [FAILURES[reply.stop], reply.detail]))
            blocks = self._answer(reply.tool_calls)
            if self.submission is not None:
                return None
            silences = 0 if blocks else silences + 1
            if last or silences > 1:
                break
            blocks = blocks or [_text(f"Only a tool call counts. Finish by calling {submit}.")]
        return "never_submitted"

    def _is_full(self, blocks: list[Json]) -> bool:
        if not self.usage:
            return False
        tokens = self.usage[-1].tokens + len(json.dumps(blocks)) // 4
        return tokens > CONTEXT_SHARE * self._session.experiment.search.context_tokens

    def _ask(self, blocks: list[Json], turn: int) -> Reply:
        brief = self._brief
        self.messages.append({"role": "user", "content": blocks})
        tools = [tool.specification() for tool in self._tools.values()]
        request = Request(list(self.messages), brief.system, tools)
        call = Call(brief.role, request, scope=brief.scope, place=f"{brief.place}/turn{turn:02}")
        reply = self._session.model.ask(call)
        self.messages.append({"role": "assistant", "content": reply.content or "(nothing)"})
        self.usage.append(reply.usage)
        return reply

    def _answer(self, calls: list[Json]) -> list[Json]:
        """Edits keep their order. Probes, which wait, run together."""
        allowed = dict(enumerate(calls[:CALLS_PER_TURN]))
        slow = [i for i, call in allowed.items() if self._is_read_only(call["name"])]
        done = dict(zip(slow, gather(lambda i: self._use(allowed[i]), slow), strict=True))
        answered = [done.get(i) or self._use(call) for i, call in allowed.items()]
        refusal = f"Not run: a turn may make {CALLS_PER_TURN} calls."
        return answered + [_result(call, refusal, True) for call in calls[CALLS_PER_TURN:]]

    def _is_read_only(self, name: str) -> bool:
        return name in self._tools and self._tools[name].read_only

    def _use(self, call: Json) -> Json:
        tool = self._tools.get(call["name"])
        if tool is None:
            return _result(call, f"There is no such tool. Use {', '.join(self._tools)}.", True)
        try:
            value = tool.call(call["input"])
        except ToolError as error:
            return _result(call, str(error), True)
        if tool is self._brief.submit and self.submission is None:
            self.submission = value
        return _result(call, as_text(value), False)


def _result(call: Json, text: str, failed: bool) -> Json:
    content = well_formed(text) or "(nothing)"
    block = {"type": "tool_result", "tool_use_id": call["id"], "content": content}
    return {**block, "is_error": True} if failed else block
