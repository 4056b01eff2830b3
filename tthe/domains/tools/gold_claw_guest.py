"""Runs a task's own `grader.py` beside its services. It imports nothing from tthe."""

import inspect
import json
import sys
import time
from importlib import import_module
from types import SimpleNamespace
from typing import Any

TRACE = {"trace_id": "trace"}


def main(guest: Any, order: dict[str, Any]) -> Any:
    sys.path.insert(0, "src")
    models = import_module("claw_eval.models")
    task = models.TaskDefinition.from_yaml(f"tasks/{order['task']}/task.yaml")
    grader = import_module("claw_eval.graders").get_grader(order["task"], "tasks")
    messages = [
        models.TraceMessage(**TRACE, message={"role": role, "content": content})
        for role, content in _conversation(task.prompt.text, order)
    ]
    dispatches = [models.ToolDispatch(**TRACE, **fields) for fields in _dispatches(task, order)]
    extras = {"audit_data": _audits(guest, task), "judge": _judge(guest), "media_events": []}
    accepted = inspect.signature(grader.grade).parameters
    extras = {name: value for name, value in extras.items() if name in accepted}
    return models.compute_task_score(grader.grade(messages, dispatches, task, **extras))


def _conversation(prompt: str, order: dict[str, Any]) -> list[tuple[str, Any]]:
    turns: list[tuple[str, Any]] = [("user", prompt)]
    for number, action in enumerate(order["actions"]):
        use = {"id": str(number), "name": action["tool"], "input": action["arguments"]}
        result = {
            "tool_use_id": str(number),
            "content": [{"text": json.dumps(action["result"], ensure_ascii=False)}],
            "is_error": action["status"] >= 400,
        }
        turns.append(("assistant", [{"type": "tool_use", **use}]))
        turns.append(("user", [{"type": "tool_result", **result}]))
    return [*turns, ("assistant", order["message"])]


def _dispatches(task: Any, order: dict[str, Any]) -> list[dict[str, Any]]:
    urls = {endpoint.tool_name: endpoint.url for endpoint in task.tool_endpoints}
    return [
        {
            "tool_use_id": str(number),
            "tool_name": action["tool"],
            "endpoint_url": urls.get(action["tool"], ""),
            "request_body": action["arguments"],
            "response_status": action["status"],
            "response_body": action["result"],
        }
        for number, action in enumerate(order["actions"])
    ]


def _audits(guest: Any, task: Any) -> dict[str, Any]:
    """A service's log is beside its reset endpoint."""
    resets = {s.name: s.reset_endpoint for s in task.services if s.reset_endpoint}
    return {
        name: guest.request("GET", f"{url.rpartition('/')[0]}/audit")["result"]
        for name, url in resets.items()
    }


def _judge(guest: Any) -> Any:
    """The checkout's own judge, with its prompts and parsing, on a client that asks the host."""

    def create(**request: Any) -> Any:
        message = SimpleNamespace(content=guest.exchange({"question": request}))
        return SimpleNamespace(choices=[SimpleNamespace(message=message)])

    client = SimpleNamespace(chat=SimpleNamespace(completions=SimpleNamespace(create=create)))
    sys.modules["openai"] = SimpleNamespace(OpenAI=lambda **_: client)  # type: ignore[assignment]
    # The host waits out outages, so a pause between attempts would only waste time.
    time.sleep = lambda _: None
    return import_module("claw_eval.graders.llm_judge").LLMJudge(model_id="grader")
