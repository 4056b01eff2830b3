"""Runs inside a container: claw-eval's own servers, agent loop and grader, on scripted turns."""

import json
import sys

from claw_eval.cli import main
from claw_eval.models import Message, TaskDefinition, TokenUsage
from claw_eval.runner import ServiceManager, run_task

name, calls, message = json.load(sys.stdin)
path = f"tasks/{name}/task.yaml"
task = TaskDefinition.from_yaml(path)
uses = [
    {"type": "tool_use", "id": f"call{number}", "name": tool, "input": arguments}
    for number, (tool, arguments) in enumerate(calls)
]
turns = [uses, message] if uses else [message]


class Provider:
    model_id = "scripted"

    def chat(self, messages, tools):
        return Message(role="assistant", content=turns.pop(0)), TokenUsage()


with ServiceManager(task.services):
    trace = run_task(task, Provider(), "/tmp/traces")
sys.argv = ["claw-eval", "grade", "--trace", str(trace), "--task", path, "--no-judge"]
main()
