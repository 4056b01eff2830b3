"""Studies, on one machine or many."""

from typing import Any, Literal

from pydantic import Field

from tthe.experiment.section import Located, Section

Control = Literal["vote-tokens", "judge-tokens", "vote-executions", "judge-executions"]


class StudySettings(Section):
    """For `tthe study`. A plain run ignores them."""

    seeds: int = Field(3, ge=1, le=100)
    controls: list[Control] = ["vote-tokens", "judge-tokens", "vote-executions", "judge-executions"]
    grid: list[str] = []
    """Each is `key=value,value`. Every combination is an arm."""
    ablate: list[str] = []
    """The same, but each entry is varied on its own."""
    held_out: float = Field(0, ge=0, lt=1)
    """The share of the tasks that evolution never sees."""
    transfer: dict[str, Any] = {}
    """The `[model]` settings of another model that runs the final harness."""
    parallel: int = Field(4, ge=1, le=64)


class ClusterSettings(Section):
    files: list[Located] = []
    """Files and folders that workers need, beside those that other settings name."""
