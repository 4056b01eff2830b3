"""Studies, on one machine or many."""

from typing import Any, Literal, get_args

from pydantic import Field

from tthe.experiment.section import Located, Section

Sampling = Literal["vote-tokens", "judge-tokens", "vote-executions", "judge-executions"]
Control = Literal[Sampling, "teacher", "examples"]


class StudySettings(Section):
    """For `tthe study`. A plain run ignores them."""

    seeds: int = Field(3, ge=1, le=100)
    """Runs of each arm, counting up from `seed`. Each has its own shuffle."""
    controls: list[Control] = list(get_args(Sampling))
    """What evolution is compared with, besides the seed harness."""
    grid: list[str] = []
    """Each is `key=value,value`. Every combination is an arm."""
    ablate: list[str] = []
    """The same, but each entry is varied on its own."""
    held_out: float = Field(0, ge=0, lt=1)
    """The share of the tasks that evolution never sees."""
    transfer: dict[str, Any] = {}
    """The `[model]` settings of another model that runs the final harness."""
    parallel: int = Field(4, ge=1, le=64)
    """How many runs one machine keeps going at once."""


class ClusterSettings(Section):
    files: list[Located] = []
    """Files and folders that workers need, beside those that other settings name."""
