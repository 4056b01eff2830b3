"""The tools that run on the host: which are offered, to whom, and which results are recorded."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING

from tthe.domains.sources import Sources
from tthe.errors import BadInput
from tthe.experiment import Experiment
from tthe.experiment.harness import STAND_IN
from tthe.harness.agent_folder import host_files
from tthe.harness.agent_runner import MODEL_KEYS, NO_TELEMETRY, AgentRunner
from tthe.sandboxes.environments import local_environment
from tthe.store.files import Files
from tthe.tasks.types import Task
from tthe.util.clock import a_turn_at
from tthe.util.concurrency import CORES, SingleFlight
from tthe.util.tools import Tool
from tthe.util.values import Json, digest, sha256

if TYPE_CHECKING:
    from tthe.harness.connection import Connection

FUNCTION_SERVER = Path(__file__).with_name("function_server.py")

_starts = threading.Semaphore(CORES)


@dataclass(frozen=True)
class Offer:
    """What one solve may use of one server. Results are in MCP's form."""

    name: str
    greeting: Json
    """The server's `capabilities` and `instructions`."""
    listed: list[Json]
    read_only: set[str]
    request: Callable[[str, dict[str, Json]], Json]

    def plain_tools(self) -> list[Tool]:
        def call(name: str, arguments: dict[str, Json]) -> Json:
            return plain(self.request("tools/call", {"name": name, "arguments": arguments}))

        return [
            Tool(
                tool["name"].replace("-", "_").replace(".", "_"),
                tool.get("description", ""),
                tool["inputSchema"],
                partial(call, tool["name"]),
                tool["name"] in self.read_only,
            )
            for tool in self.listed
        ]


def plain(result: Json) -> Json:
    """A tool's result as the value that it stands for."""
    if "content" not in result:
        return result
    text = "\n".join(part.get("text", f"({part['type']})") for part in result["content"])
    if result.get("isError"):
        return {"error": text}
    value = result.get("structuredContent", text)
    return value["result"] if isinstance(value, dict) and list(value) == ["result"] else value


class _Failed(Exception):
    """Carries an error past the record: it may be gone by the next call."""


class Servers:
    def __init__(
        self, experiment: Experiment, agent: AgentRunner | None, files: Files | None
    ) -> None:
        self._experiment, self._agent, self._files = experiment, agent, files
        self._folder = experiment.agent.path if experiment.agent else experiment.folder
        self._shared: dict[str, Connection] = {}
        self._connecting: SingleFlight[Connection] = SingleFlight()

    def close(self) -> None:
        while self._shared:
            self._shared.popitem()[1].close()

    @cached_property
    def identity(self) -> str:
        """Changes with the tools' code, the files that it names, and the experiment's name."""
        ignored = {"seconds", "env", "headers_env"}
        settings = {k: v.model_dump(exclude=ignored) for k, v in self._experiment.tools.items()}
        files = [self._folder / name for name in host_files(self._experiment)]
        code = [file for file in files if file.suffix == ".py"]
        others = [sha256(file.read_bytes()) for file in files if file not in code]
        return digest(settings, others, Sources(code, self._experiment).version(Task("", "")))

    def prepare(self) -> None:
        for name in self._experiment.tools:
            connection = self._kept(name)
            offered = self._offer(name, connection, None).listed
            if withheld := [tool["name"] for tool in connection.tools if tool not in offered]:
                print(f"[tools.{name}] {_not_offered(withheld)}", file=sys.stderr)

    def described(self) -> list[Tool]:
        offers = (self._offer(name, self._kept(name), None) for name in self._experiment.tools)
        return [tool for offer in offers for tool in offer.plain_tools()]

    def probes(self, task: Task) -> list[Tool]:
        offers = (self._offer(name, self._kept(name), task) for name in self._experiment.tools)
        return [tool for offer in offers for tool in offer.plain_tools() if tool.read_only]

    @contextmanager
    def for_solve(self, task: Task) -> Iterator[Callable[[str], Offer]]:
        """A `fresh` server starts when it is first asked for, and ends with the solve."""
        own: dict[str, Connection] = {}
        lock = threading.Lock()

        def offer(name: str) -> Offer:
            if not self._experiment.tools[name].fresh:
                return self._offer(name, self._kept(name), task)
            with lock:
                if name not in own:
                    own[name] = self._connect(name)
                    stack.callback(own[name].close)
            return self._offer(name, own[name], None)

        with ExitStack() as stack:
            yield offer

    def _kept(self, name: str) -> "Connection":
        def connect() -> "Connection":
            if name in self._shared and self._shared[name].lost:
                self._shared.pop(name).close()
            if name not in self._shared:
                self._shared[name] = self._connect(name)
            return self._shared[name]

        return self._connecting.run(name, connect)

    def _connect(self, name: str) -> "Connection":
        from tthe.harness.connection import Connection

        settings = self._experiment.tools[name]
        if settings.url:
            headers = {key: _variable(name, it) for key, it in settings.headers_env.items()}
            return Connection.over_http(name, settings, headers)
        python, variables = self._python()
        given = {variable: _variable(name, variable) for variable in settings.env}
        variables |= given
        command = [Template(word).safe_substitute(given) for word in settings.command]
        command = command or ["python", str(FUNCTION_SERVER), *settings.functions]
        program = python if command[0] in ("python", "python3") else command[0]
        with a_turn_at(_starts):
            return Connection.over_stdio(
                name, settings, [program, *command[1:]], variables, self._folder
            )

    def _python(self) -> tuple[str, dict[str, str]]:
        """The agent's interpreter with its packages, or else tthe's own."""
        variables = NO_TELEMETRY | {"PYTHONDONTWRITEBYTECODE": "1"}
        if not (self._agent and self._experiment.agent):
            return sys.executable, variables
        python, packages = local_environment(self._agent.environment(self._agent.seed))
        # A function's module may make a model client when it is imported.
        variables |= dict.fromkeys(MODEL_KEYS, STAND_IN) | self._experiment.agent.variables
        if packages:
            path = os.pathsep.join([str(packages / "bin"), os.environ.get("PATH", os.defpath)])
            variables |= {"PYTHONPATH": str(packages), "PATH": path}
        return str(python), variables

    def _offer(self, name: str, connection: "Connection", task: Task | None) -> Offer:
        """With a `task`, what changes nothing is recorded for it."""
        settings = self._experiment.tools[name]
        names = {tool["name"] for tool in connection.tools}
        hinted = {
            t["name"] for t in connection.tools if t.get("annotations", {}).get("readOnlyHint")
        }
        declared = settings.read_only
        read_only = hinted | set(
            declared if isinstance(declared, list) else names if declared else ()
        )
        for unknown in sorted({*read_only, *settings.allow} - names):
            raise BadInput(
                f"[tools.{name}] has no tool `{unknown}`, only {', '.join(sorted(names))}."
            )
        offered = names if settings.fresh else read_only | set(settings.allow)
        if names - offered and (settings.functions or not offered):
            raise BadInput(f"[tools.{name}] {_not_offered(sorted(names - offered))}")

        def request(method: str, params: dict[str, Json]) -> Json:
            ask = partial(connection.request, method, params)
            repeats = method != "tools/call" or params["name"] in read_only
            return (
                self._recorded(digest(self.identity, name, task.hash, method, params), ask)
                if task and repeats
                else ask()
            )

        listed = [tool for tool in connection.tools if tool["name"] in offered]
        return Offer(name, connection.greeting, listed, read_only, request)

    def _recorded(self, key: str, ask: Callable[[], Json]) -> Json:
        def succeed() -> Json:
            if (result := ask()).get("isError"):
                raise _Failed(result)
            return result

        try:
            return self._files.recall("tools", key, succeed) if self._files else ask()
        except _Failed as failed:
            return failed.args[0]


def _not_offered(names: list[str]) -> str:
    return (
        f"Not offered: {', '.join(names)}. Many candidates repeat each task, so a tool must be "
        "named in `read_only` or `allow`, or its server must be `fresh`."
    )


def _variable(server: str, name: str) -> str:
    if not os.environ.get(name):
        raise BadInput(f"[tools.{server}] needs ${name}, which is not set.")
    return os.environ[name]
