"""The settings of one experiment. `tthe.experiment_file` reads them from TOML."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field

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


class Experiment(Section):
    name: str = Field(pattern=NAME_PATTERN)
    domain: str
    seed: int = 0
    harness: Located | None = None
    """The seed harness, a file or a folder. Unset, it is the domain's own."""
    agent: AgentSettings | None = None
    tools: dict[str, ToolSettings] = {}
    rules: Located | None = None
    """A text file of what the owner knows and no data shows. Every role and `ctx.rules` get it."""
    preset: Literal["default", "paper"] = "default"
    commit: Literal["auto", "review"] = "auto"
    folder: Located = Path()
    """The experiment file's folder, where a user's own domain is imported from."""

    tasks: TaskSettings
    model: ModelSettings
    search: SearchSettings = SearchSettings()
    judge: JudgeSettings = JudgeSettings()
    limits: LimitSettings = LimitSettings()
    budget: BudgetSettings = BudgetSettings()
    sandbox: SandboxSettings = SandboxSettings()
    environment: EnvironmentSettings = EnvironmentSettings()
    live: LiveSettings = LiveSettings()
    study: StudySettings = StudySettings()
    cluster: ClusterSettings = ClusterSettings()
    options: dict[str, Any] = {}
    """The domain's own settings, which its `Options` class validates."""

    @property
    def rules_text(self) -> str:
        return read_text(self.rules).strip() if self.rules else ""

    @property
    def inbox(self) -> Path:
        return self.live.inbox or self.folder / "inbox"

    @property
    def outbox(self) -> Path:
        return self.live.outbox or self.folder / "outbox"
