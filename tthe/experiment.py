"""The settings of one experiment. `tthe.experiment_file` reads them from TOML."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationInfo

Stance = Literal["repair", "explore", "audit"]
Evidence = Literal["traces", "signals", "answers"]

NAME_PATTERN = r"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}$"


def _located(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    return (folder / path.expanduser()).resolve()


def _located_unless_url(value: str, info: ValidationInfo) -> str:
    # Settings are stored, so a password must never be one.
    if re.search(r"://[^/@]*:[^/]*@|[?&]password=", value):
        raise ValueError("take the password out of the URL, and set PGPASSWORD instead")
    return value if "://" in value else str(_located(Path(value), info))


Located = Annotated[Path, AfterValidator(_located)]
"""A path that the experiment file gives relative to itself."""


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class TaskSettings(Section):
    path: Located
    databases: Annotated[str, AfterValidator(_located_unless_url)] | None = None
    ids: Located | None = None
    labels: Located | None = None
    """A file or a folder of labels that arrive apart from their tasks. It may not exist yet."""
    columns: dict[str, str] = {}
    """Which column of the file holds `id`, `prompt`, `gold` and so on, where names do not say."""
    fields: list[str] = []
    """Further columns that the harness may read, as `task.fields`."""
    sheet: str | None = None
    shuffle: bool = False


class ModelSettings(Section):
    provider: Literal["anthropic", "openai", "replay"] = "anthropic"
    name: str = Field(min_length=1)
    proposer: str | None = None
    judge: str | None = None
    grader: str | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    recording: Located | None = None
    concurrency: int = Field(32, ge=1, le=1024)
    retry_seconds: float = Field(600, ge=0)
    max_tokens: int = Field(4096, ge=1)
    agent_max_tokens: int = Field(16_000, ge=1)
    extra_body: dict[str, Any] = {}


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


class LimitSettings(Section):
    solve_seconds: float = Field(120, gt=0)
    memory_mb: int = Field(1024, ge=64)
    model_calls: int = Field(20, ge=1)
    tool_calls: int = Field(200, ge=1)
    tokens: int = Field(200_000, ge=1)


class PriceSettings(Section):
    """Dollars per million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cache_read: float | None = Field(None, ge=0)
    cache_write: float | None = Field(None, ge=0)


class BudgetSettings(Section):
    tokens: int = Field(50_000_000, ge=0)
    dollars: float | None = Field(None, ge=0)
    prices: PriceSettings | None = None
    grader_tokens: int = Field(5_000_000, ge=0)
    account: str | None = Field(None, pattern=NAME_PATTERN)
    """Experiments with one account share one budget and one concurrency limit."""


class SandboxSettings(Section):
    kind: Literal["auto", "process", "docker"] = "auto"
    image: str | None = None


class EnvironmentSettings(Section):
    """What the tasks' own code needs. The domain supplies what is left unset."""

    packages: list[str] | None = None
    python: str | None = None


class LiveSettings(Section):
    """For `tthe watch`. Unset, the folders are `inbox` and `outbox` beside the experiment file."""

    inbox: Located | None = None
    outbox: Located | None = None
    wait_seconds: float = Field(60, ge=0)
    """How long a task waits for its batch to fill."""
    settle_seconds: float = Field(2, ge=0)
    """How long a file must lie unchanged before it is read."""
    last_row_seconds: float = Field(60, ge=0)
    """The same for a CSV file's last row, if no line end shows that it is whole."""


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


class Experiment(Section):
    name: str = Field(pattern=NAME_PATTERN)
    domain: str
    seed: int = 0
    harness: Located | None = None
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
    def inbox(self) -> Path:
        return self.live.inbox or self.folder / "inbox"

    @property
    def outbox(self) -> Path:
        return self.live.outbox or self.folder / "outbox"
