"""What the host keeps between an experiment's solves: how guests start, and the tools' servers."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import Self

from tthe.errors import BadInput
from tthe.experiment import Experiment
from tthe.harness.agent_runner import AgentRunner
from tthe.harness.files import EXAMPLES, Harness
from tthe.harness.guest import Context
from tthe.harness.servers import Offer, Servers
from tthe.sandboxes.base import Guest, Program, Quota, Sandbox
from tthe.store.files import Files
from tthe.tasks.types import Task
from tthe.util.tools import Tool
from tthe.util.values import Json, canonical, digest

PROGRAM = Program(
    Path(__file__).with_name("guest.py"),
    parts=("tthe.harness.fences", "tthe.harness.inside.line", "tthe.harness.inside.folder"),
)

_guests = threading.Semaphore(128)
# Each container holds its own copy of an agent's libraries.
_agents_in_containers = threading.Semaphore(16)


class Host:
    """With the store's `files`, a task's date, random ids and read-only tool results repeat.

    An agent gets the data files of `data_from`, if it is not run from `[agent] path`.
    """

    def __init__(
        self, experiment: Experiment, files: Files | None = None, data_from: Path | None = None
    ) -> None:
        self._experiment, self._files = experiment, files
        self._agent = AgentRunner(experiment, data_from) if experiment.agent else None
        self.servers = Servers(experiment, self._agent, files)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.servers.close()

    @cached_property
    def identity(self) -> str:
        """A hash of what a solve depends on here and no harness holds. Empty if there is none."""
        tools = bool(self._experiment.tools)
        if not (self._agent or tools):
            return ""
        return digest(self._agent and self._agent.identity(), tools and self.servers.identity)

    def prepare(self, sandbox: Sandbox) -> None:
        """Installs the agent and starts the servers, so that bad set-up shows before any cost."""
        self.servers.prepare()
        if self._agent:
            with self.start(sandbox, self._agent.seed):
                pass

    def guide(self) -> str:
        """Tells proposers what the host's tools are."""
        prefix = "" if self._agent else "ctx."
        return "\n\n".join(
            f"`{prefix}{tool.name}` takes {canonical(tool.schema)}\n{tool.description}"
            for tool in self.servers.described()
        )

    def probes(self, task: Task) -> list[Tool]:
        """The read-only tools, for the teacher."""
        return self.servers.probes(task)

    def turn(self, sandbox: Sandbox) -> threading.Semaphore:
        return _agents_in_containers if self._agent and sandbox.kind == "docker" else _guests

    def start(self, sandbox: Sandbox, harness: Harness) -> AbstractContextManager[Guest]:
        limits, agent = self._experiment.limits, self._agent
        # The clock stops while the model is awaited, and this ends a guest that spins meanwhile.
        seconds = limits.solve_seconds + 1
        quota = Quota(limits.memory_mb, seconds, Quota.disk_mb + (agent.disk_mb if agent else 0))
        return sandbox.start(agent.program(harness) if agent else PROGRAM, quota)

    def ctx_tools(self, own: Sequence[Tool], servers: Callable[[str], Offer]) -> dict[str, Tool]:
        """The domain's `own` tools and the host's. An agent has no `ctx`."""
        if self._agent:
            return {}
        tools = {tool.name: tool for tool in own}
        for server in self._experiment.tools:
            for tool in servers(server).plain_tools():
                if tool.name in (*tools, "notes", "rules") or hasattr(Context, tool.name):
                    raise BadInput(
                        f"`{tool.name}` of [tools.{server}] would hide another `ctx.{tool.name}`."
                    )
                tools[tool.name] = tool
        return tools

    def order(self, harness: Harness, task: Task, tools: list[str]) -> Json:
        """A guest's first message."""
        if self._agent:
            moment = self._files and self._files.recall("moments", task.hash, time.time)
            return self._agent.order(harness, task) | {"moment": moment, "seed": task.hash}
        return {
            "files": {name: text for name, text in harness.files.items() if name != EXAMPLES},
            "task": {"id": task.id, "prompt": task.prompt, "fields": dict(task.fields)},
            "tools": tools,
            "rules": self._experiment.rules_text,
        }
