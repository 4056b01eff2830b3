"""The user's own agent, the tools that run on the host, and a harness's sandbox and limits."""

import re
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, field_validator, model_validator

from tthe.experiment.section import Located, Section

SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD|CREDENTIALS?)$", re.IGNORECASE)
STAND_IN = "stand-in"
"""What an agent finds in place of a key."""


def _function(name: str) -> str:
    module, _, function = name.partition(":")
    if not all(part.isidentifier() for part in [*module.split("."), *function.split(".")]):
        raise ValueError(f"must read `module:function`, such as `agent:answer`, not {name!r}")
    return name


FunctionName = Annotated[str, AfterValidator(_function)]


class AgentSettings(Section):
    """The user's own program, in place of `harness`."""

    path: Located
    """Its folder."""
    entry: FunctionName
    """`module:function`, sync or async. It returns text, JSON or a pydantic model."""
    takes: Literal["auto", "prompt", "messages"] = "auto"
    """`auto` gives messages to a parameter that is a list, or is named like `history`."""
    requirements: str | None = None
    """A file in the folder. Unset: `requirements.txt`, or else `pyproject.toml`."""
    python: str | None = Field(None, pattern=r"^3\.[1-9]\d(\.\d+)?$")
    """Its Python, from "3.10" on. Unset: the version that runs tthe."""
    editable: list[str] = ["*.py", "*.md", "*.txt", "*.j2", "*.jinja", "*.jinja2", "*.prompt"]
    """What proposers may change or add, as `.gitignore` patterns."""
    exclude: list[str] = []
    """Further files to leave out, as `.gitignore` patterns. `!name` takes one that git ignores."""
    variables: dict[str, str] = {}
    """Its environment variables. They are stored, so none may be a secret."""

    @field_validator("variables")
    @classmethod
    def _no_secrets(cls, variables: dict[str, str]) -> dict[str, str]:
        for name in filter(SECRET_NAME.search, variables):
            if variables[name] != STAND_IN:
                raise ValueError(f'{name} may be a secret, so it can only be "{STAND_IN}"')
        return variables


class ToolSettings(Section):
    """Tools that run on the host: one of `command`, `url` and `functions`."""

    command: list[str] = []
    """Starts an MCP server on stdio, in the agent's folder or else the experiment's."""
    url: str | None = None
    """An MCP server's streamable HTTP address."""
    functions: list[FunctionName] = []
    """Python functions, as `module:function`."""
    env: list[str] = []
    """The names of the host's variables that the server gets. `command` may hold them as $NAME."""
    headers_env: dict[str, str] = {}
    """For `url`: header names, each with the variable that holds its value."""
    read_only: bool | list[str] = []
    """Tools that change nothing, or `true` for all."""
    fresh: bool = False
    """Each solve starts its own server."""
    allow: list[str] = []
    """Tools to offer although they change things."""
    seconds: float = Field(60, gt=0)
    """How long the start, and each call, may take."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(map(bool, (self.command, self.url, self.functions))) != 1:
            raise ValueError("give exactly one of `command`, `url` and `functions`")
        if self.url and self.fresh:
            raise ValueError("a server at a `url` cannot be started `fresh`")
        address = urlsplit(self.url or "http://none")
        if address.scheme not in ("http", "https") or not address.hostname:
            raise ValueError("`url` must begin with http:// or https://")
        if address.password or re.search(r"(?i)(key|token|secret|password)=", address.query):
            raise ValueError("take the secret out of `url`, and name it in `headers_env`")
        if re.search(
            r"://[^/@ ]*:[^/$ ]+@|(?i:key|token|secret|password)[= ][^$ ]", " ".join(self.command)
        ):
            raise ValueError("take the secret out of `command`: write $NAME, and put NAME in `env`")
        return self


class LimitSettings(Section):
    """What one solve may use."""

    solve_seconds: float = Field(120, gt=0)
    """Working time, without waiting for the model."""
    memory_mb: int = Field(1024, ge=64)
    """Memory, on top of the imported libraries."""
    model_calls: int = Field(20, ge=1)
    """Calls of the solver."""
    tool_calls: int = Field(200, ge=1)
    """Calls of the domain's and the host's tools."""
    tokens: int = Field(200_000, ge=1)
    """Tokens, in and out."""


class SandboxSettings(Section):
    """Where model-written code runs."""

    kind: Literal["auto", "process", "docker"] = "auto"
    """`auto` is `process` where this machine can confine one, and else `docker`."""
    image: str | None = None
    """For `docker`: the base image. Unset: `python:<version>-slim`."""


class EnvironmentSettings(Section):
    """What the tasks' own code needs. The domain supplies what is left unset."""

    packages: list[str] | None = None
    """Requirements, such as "pandas==1.5.3"."""
    python: str | None = None
    """A version from 3.9 on, such as "3.11". Unset: the version that runs tthe."""
