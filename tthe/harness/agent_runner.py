"""What a guest needs to run a user's agent: its warm parent's program, and each solve's order."""

import hashlib
import json
from functools import cached_property, lru_cache
from pathlib import Path

from tthe.experiment import Experiment
from tthe.experiment.harness import STAND_IN
from tthe.harness.agent_code import (
    module_file,
    outside_imports,
    reached_files,
    secret_variables,
    with_body_on_host,
)
from tthe.harness.agent_folder import data_files, examples_place, read_agent, settings_of
from tthe.harness.apis.bridge import APIS, Bridge
from tthe.harness.examples import is_other
from tthe.harness.files import EXAMPLES, Harness
from tthe.models.types import Reply, Usage
from tthe.sandboxes.base import Environment, Program
from tthe.tasks.types import Task
from tthe.util.values import Json

PARTS = ("line", "folder", "bytecode", "steady", "mcp_process", "outside", "rehearsal")
MODEL_KEYS = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY")
NO_TELEMETRY = {
    "ANONYMIZED_TELEMETRY": "false",
    "DO_NOT_TRACK": "1",
    "LANGFUSE_TRACING_ENABLED": "false",
    "LANGSMITH_TRACING": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "true",
    "LOGFIRE_SEND_TO_LOGFIRE": "false",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "OTEL_SDK_DISABLED": "true",
}


class AgentRunner:
    def __init__(self, experiment: Experiment, data_from: Path | None = None) -> None:
        self._experiment, self._agent = experiment, settings_of(experiment)
        self._data_from = data_from

    @cached_property
    def seed(self) -> Harness:
        return read_agent(self._experiment)

    @cached_property
    def data(self) -> dict[str, Path]:
        return data_files(self._experiment, self._data_from)

    @cached_property
    def disk_mb(self) -> int:
        """What the agent's own files take of its scratch folder."""
        text = sum(map(len, self.seed.files.values()))
        return (text + sum(file.stat().st_size for file in self.data.values())) // 2**20

    def identity(self) -> Json:
        settings = self._agent.model_dump(include={"entry", "takes", "python", "variables"})
        return settings, {name: _hash(file) for name, file in self.data.items()}

    def environment(self, harness: Harness) -> Environment:
        return Environment(tuple(harness.requirements.splitlines()), self._agent.python, "[agent]")

    def program(self, harness: Harness) -> Program:
        return Program(
            Path(__file__).parent / "inside" / "agent.py",
            self.environment(harness),
            readable=tuple(self.data.values()),
            variables=self._variables,
            parts=tuple(f"tthe.harness.inside.{name}" for name in PARTS),
            warm_up=self._warm_up,
        )

    @cached_property
    def _variables(self) -> tuple[tuple[str, str], ...]:
        keys = dict.fromkeys([*MODEL_KEYS, *sorted(secret_variables(self.seed.files))], STAND_IN)
        return tuple((NO_TELEMETRY | keys | self._agent.variables).items())

    @cached_property
    def _warm_up(self) -> str:
        """The parent is not confined, so only the user's own files decide what it imports."""
        module, files = self._agent.entry.partition(":")[0], self.seed.files
        code = {"sources": reached_files(module, files), "imports": outside_imports(module, files)}
        return json.dumps({**code, "responses": _sample_responses()})

    def order(self, harness: Harness, task: Task) -> dict[str, Json]:
        servers = self._experiment.tools
        return {
            "files": self._files(harness, task),
            "data": {name: str(file) for name, file in self.data.items()},
            "servers": {k: v.model_dump(include={"command", "url"}) for k, v in servers.items()},
            "entry": self._agent.entry,
            "takes": self._agent.takes,
            "prompt": task.prompt,
            "messages": _messages(task),
        }

    def _files(self, harness: Harness, task: Task) -> dict[str, str]:
        files = dict(harness.files)
        for name in files.keys() & {EXAMPLES, examples_place(self._experiment) + EXAMPLES}:
            rows = _rows(files[name])
            files[name] = "".join(line for line, row in rows if not row or is_other(task, row))
        for server, settings in self._experiment.tools.items():
            for module, _, name in (function.partition(":") for function in settings.functions):
                if file := module_file(module, files):
                    files[file] = with_body_on_host(files[file], name, server)
        return files


def _hash(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


@lru_cache(maxsize=8)
def _rows(examples: str) -> list[tuple[str, Json]]:
    """Each line with its example. A user's own file of that name may hold anything."""

    def example(line: str) -> Json:
        try:
            row = json.loads(line)
        except ValueError:
            return None
        return row if isinstance(row, dict) and "prompt" in row else None

    return [(f"{line}\n", example(line)) for line in examples.removesuffix("\n").split("\n")]


def _messages(task: Task) -> list[Json]:
    earlier, last = task.fields.get("messages"), {"role": "user", "content": task.prompt}
    turns = list(earlier) if isinstance(earlier, list) else []
    return turns if turns[-1:] == [last] else [*turns, last]


def _sample_responses() -> Json:
    """For the parent's rehearsal: by API, a response whole and as a stream."""
    content = [
        {"type": "text", "text": "?"},
        {"type": "tool_use", "id": "1", "name": "tool", "input": {}},
    ]
    reply = Reply(content=content, stop="tool_use", usage=Usage(key="", role="solver"))
    bodies = [{"model": "model", "stream": stream} for stream in (False, True)]
    return {api: [Bridge().answer(api, body, [reply]) for body in bodies] for api in APIS}
