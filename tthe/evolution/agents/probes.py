"""A domain's probes, as tools for agents."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

from tthe.runs.session import Session
from tthe.tasks.types import Task
from tthe.util.tools import Tool, ToolError
from tthe.util.values import Json, as_text, head_and_tail

RESULT_CHARACTERS = 6000


def task_probes(session: Session, task: Task, answers: Sequence[str]) -> list[Tool]:
    def call(tool: Tool, arguments: dict[str, Json]) -> str:
        result = session.recorded_call(task, tool, arguments, given=list(answers))
        return head_and_tail(as_text(result), RESULT_CHARACTERS)

    tools = map(Tool.of, session.domain.probes(task, answers))
    own = [replace(tool, call=partial(call, tool), read_only=True) for tool in tools]
    return own + [
        replace(tool, call=partial(_shortened, tool)) for tool in session.host.probes(task)
    ]


def _shortened(tool: Tool, arguments: dict[str, Json]) -> str:
    return head_and_tail(as_text(tool.call(arguments)), RESULT_CHARACTERS)


def batch_probes(
    session: Session, tasks: Mapping[str, Task], answers: Callable[[Task], Sequence[str]]
) -> list[Tool]:
    """The same probes for an agent that sees many tasks: each also takes a `task_id`."""

    def probes_of(task: Task) -> dict[str, Tool]:
        return {probe.name: probe for probe in task_probes(session, task, answers(task))}

    def call(name: str, arguments: dict[str, Json]) -> Json:
        rest = dict(arguments)
        probe = probes_of(find_task(tasks, rest.pop("task_id", ""))).get(name)
        if probe is None:
            raise ToolError(f"That task has no `{name}`.")
        return probe.call(rest)

    return [
        replace(probe, schema=_with_task_id(probe.schema), call=partial(call, name))
        for name, probe in probes_of(next(iter(tasks.values()))).items()
    ]


def find_task(tasks: Mapping[str, Task], task_id: Json) -> Task:
    if str(task_id) not in tasks:
        raise ToolError(f"The task's id must be one of: {', '.join(tasks)}.")
    return tasks[str(task_id)]


def _with_task_id(schema: Json) -> Json:
    task_id = {"type": "string", "description": "The task whose environment to look at."}
    properties = {"task_id": task_id, **schema.get("properties", {})}
    required = ["task_id", *schema.get("required", [])]
    return {**schema, "properties": properties, "required": required}
