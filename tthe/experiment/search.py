"""How harnesses are proposed and judged."""

from typing import Literal

from pydantic import Field

from tthe.experiment.section import Section

Stance = Literal["repair", "explore", "audit"]
Visibility = Literal["traces", "signals", "answers"]


class SearchSettings(Section):
    batch_size: int = Field(10, ge=1, le=1000)
    """Tasks in a batch."""
    branches: int = Field(2, ge=1, le=32)
    """Proposers that work side by side."""
    rounds: int = Field(3, ge=0, le=32)
    """The most rounds of proposals in a batch."""
    review: bool | None = None
    """Search from cases. False is the paper's search, and so is any other judge or preset."""
    objective: Literal["quality", "cost", "latency"] = "quality"
    """What comes first."""
    allowance: int | None = Field(None, ge=1)
    """Proposers' tokens a task, past which no search starts. Unset: 3,000, or two solves'."""
    tries: int = Field(200, ge=0, le=10_000)
    """Solves with which a proposer may try its drafts."""
    added_lines: int = Field(360, ge=0)
    """How far the code may grow beyond the seed's."""
    stances: list[Stance] = Field(["repair", "explore", "audit"], min_length=1)
    """Given to the branches in turn."""
    turns: int = Field(16, ge=1, le=200)
    """A proposer's most turns."""
    context_tokens: int = Field(100_000, ge=2000)
    """The teacher's context window."""
    evidence: Visibility = "traces"
    """The most that proposers may read."""
    probes: bool = True
    """Proposers may query the task's environment."""
    memory: bool = True
    """Proposers hear of earlier batches' edits."""
    gates: Literal["all", "validity"] = "all"
    """`validity` leaves out the gates on crashes, copying and size."""
    reset: bool = False
    """Each batch starts from the seed, with no cases."""


class JudgeSettings(Section):
    kind: Literal["adjudicate", "agentic", "signals"] = "adjudicate"
    """Rules task by task; reads everything and names a winner; or calls no model."""
    pool: Literal["all", "final"] = "all"
    """Which rounds' candidates may win."""
    recheck: int = Field(30, ge=0, le=1000)
    """The most earlier tasks on which a challenger is compared."""
    margin: float = Field(0.5, ge=0)
    """The least lead that counts, in tasks."""
    strictness: float = Field(2, ge=0)
    """The least lead in standard errors, when searching from cases. 0 is greedy."""
    turns: int = Field(12, ge=1, le=200)
    """The judge's most turns."""
    evidence: Visibility = "traces"
    """The most that the judge may read."""
    probes: bool = True
    """The judge may query the task's environment."""
