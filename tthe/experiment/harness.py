"""Where a harness runs, and within which limits."""

from typing import Literal

from pydantic import Field

from tthe.experiment.section import Section


class LimitSettings(Section):
    solve_seconds: float = Field(120, gt=0)
    memory_mb: int = Field(1024, ge=64)
    model_calls: int = Field(20, ge=1)
    tool_calls: int = Field(200, ge=1)
    tokens: int = Field(200_000, ge=1)


class SandboxSettings(Section):
    kind: Literal["auto", "process", "docker"] = "auto"
    image: str | None = None


class EnvironmentSettings(Section):
    """What the tasks' own code needs. The domain supplies what is left unset."""

    packages: list[str] | None = None
    python: str | None = None
