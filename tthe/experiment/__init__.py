"""The settings of one experiment. `tthe.experiment_file` reads them from TOML."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from tthe.experiment.checks import CheckSettings
from tthe.experiment.harness import (
    AgentSettings,
    EnvironmentSettings,
    LimitSettings,
    SandboxSettings,
    ToolSettings,
)
from tthe.experiment.live import LiveSettings
from tthe.experiment.models import BudgetSettings, ModelSettings
from tthe.experiment.search import JudgeSettings, SearchSettings
from tthe.experiment.section import NAME_PATTERN, Located, Section
from tthe.experiment.study import ClusterSettings, StudySettings
from tthe.experiment.tasks import TaskSettings
from tthe.util.text_files import read_text

__all__ = ["Experiment", "Located", "Section"]


class Source(Section):
    """Where the settings were read from, so that a run from the UI sees the file's edits."""

    file: Path
    overrides: list[str] = []


class Experiment(Section):
    name: str = Field(pattern=NAME_PATTERN)
    """Its name in the store. By default the file's stem."""
    domain: str
    """The kind of task: a built-in domain, or `module:Class`."""
    seed: int = 0
    """The random seed."""
    harness: Located | None = None
    """The seed harness, a file or a folder. Unset, it is the domain's own."""
    agent: AgentSettings | None = None
    tools: dict[str, ToolSettings] = {}
    rules: Located | None = None
    """A text file of what you know and no task shows, for the teacher and `ctx.rules`."""
    preset: Literal["default", "paper"] = "default"
    """`paper` is the algorithm as published."""
    commit: Literal["auto", "review"] = "auto"
    """With `review`, a harness goes into service only once it is approved."""
    folder: Located = Path()
    """The experiment file's folder, where a user's own domain is imported from."""
    source: Source | None = None

    tasks: TaskSettings
    model: ModelSettings
    search: SearchSettings = SearchSettings()
    judge: JudgeSettings = JudgeSettings()
    checks: CheckSettings = CheckSettings()
    limits: LimitSettings = LimitSettings()
    budget: BudgetSettings = BudgetSettings()
    sandbox: SandboxSettings = SandboxSettings()
    environment: EnvironmentSettings = EnvironmentSettings()
    live: LiveSettings = LiveSettings()
    study: StudySettings = StudySettings()
    cluster: ClusterSettings = ClusterSettings()
    options: dict[str, Any] = {}
    """The domain's own settings, which its `Options` class validates."""

    @model_validator(mode="after")
    def _one_seed(self) -> Self:
        if self.agent and self.harness:
            raise ValueError("give `harness` or [agent], not both")
        return self

    @property
    def reviews(self) -> bool:
        """Whether the search works from cases."""
        wanted = self.preset == "default" if self.search.review is None else self.search.review
        return wanted and self.judge.kind == "adjudicate"

    @property
    def rules_text(self) -> str:
        return read_text(self.rules).strip() if self.rules else ""

    @property
    def inbox(self) -> Path:
        return self.live.inbox or self.folder / "inbox"

    @property
    def outbox(self) -> Path:
        return self.live.outbox or self.folder / "outbox"
