"""How harnesses are proposed and judged."""

from typing import Literal

from pydantic import Field

from tthe.experiment.section import Section

Stance = Literal["repair", "explore", "audit"]
Evidence = Literal["traces", "signals", "answers"]


class SearchSettings(Section):
    batch_size: int = Field(10, ge=1, le=1000)
    branches: int = Field(3, ge=1, le=32)
    rounds: int = Field(3, ge=0, le=32)
    stances: list[Stance] = Field(["repair", "explore", "audit"], min_length=1)
    turns: int = Field(16, ge=1, le=200)
    context_tokens: int = Field(100_000, ge=2000)
    evidence: Evidence = "traces"
    probes: bool = True
    memory: bool = True
    gates: Literal["all", "validity"] = "all"
    reset: bool = False


class JudgeSettings(Section):
    kind: Literal["adjudicate", "agentic", "signals"] = "adjudicate"
    pool: Literal["all", "final"] = "all"
    recheck: int = Field(10, ge=0, le=1000)
    margin: float = Field(0.5, ge=0)
    turns: int = Field(12, ge=1, le=200)
    evidence: Evidence = "traces"
    probes: bool = True
