"""The models, and what may be spent on them. `tthe.models.roles` says what each role gets."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from tthe.experiment.section import NAME_PATTERN, Located, Section

LiveProvider = Literal["anthropic", "openai", "azure", "bedrock", "vertex"]
Api = Literal["chat", "responses"]


class PriceSettings(Section):
    """Dollars per million tokens."""

    input: float = Field(ge=0)
    """Dollars per million tokens."""
    output: float = Field(ge=0)
    """The same for output."""
    cache_read: float | None = Field(None, ge=0)
    """For reads of the provider's prompt cache. Default: `input`."""
    cache_write: float | None = Field(None, ge=0)
    """For writes to it. Default: 1.25 times `input`."""


class RoleSettings(Section):
    """Where a role differs from the table above it."""

    provider: LiveProvider | None = None
    """As in `[model]`. Another provider or address inherits nothing that belongs to a server."""
    name: str | None = Field(None, min_length=1)
    """The model's name."""
    base_url: str | None = None
    """The endpoint's address."""
    api_key_env: str | None = None
    """The variable that holds this endpoint's key."""
    api: Api | None = None
    """As in `[model]`."""
    region: str | None = None
    """As in `[model]`."""
    project: str | None = None
    """As in `[model]`."""
    headers: dict[str, str] | None = None
    """As in `[model]`."""
    concurrency: int | None = Field(None, ge=1, le=1024)
    """Requests at a time, counted apart from those of the table above."""
    retry_seconds: float | None = Field(None, ge=0)
    """As in `[model]`."""
    max_tokens: int | None = Field(None, ge=1)
    """The longest reply, for every role that this table serves."""
    agent_max_tokens: int | None = Field(None, ge=1)
    """Overrules `max_tokens` for proposers and the judge."""
    extra_body: dict[str, Any] | None = None
    """As in `[model]`."""
    prices: PriceSettings | None = None
    """This model's prices."""


def _name_or_table(value: object) -> object:
    # Left to the union, a misspelt key would also be reported as "not a string".
    return value if value is None or isinstance(value, str) else RoleSettings.model_validate(value)


NameOrTable = Annotated[str | RoleSettings | None, BeforeValidator(_name_or_table)]


class ModelSettings(Section):
    """The solver, which also serves each role that names nothing else."""

    provider: LiveProvider | Literal["replay"] = "anthropic"
    """`openai` is also any compatible server. `replay` answers every role from `recording`."""
    name: str = Field(min_length=1)
    """The model's name, or on Azure the deployment's."""
    teacher: NameOrTable = None
    """A model's name, or a table of these keys, for all roles but the solver."""
    proposer: NameOrTable = None
    """Overrules `teacher` for proposers."""
    judge: NameOrTable = None
    """Overrules `teacher` for the judge."""
    grader: NameOrTable = None
    """Overrules `teacher` for the grader."""
    base_url: str | None = None
    """The endpoint's address. Default: the provider's own."""
    api_key_env: str | None = None
    """The variable that holds the key. Default: the provider's usual one."""
    api: Api | None = None
    """Which of OpenAI's APIs to speak. Default: `responses` at OpenAI and Azure, else `chat`."""
    region: str | None = None
    """The region of Bedrock or Vertex. Default: their SDK's."""
    project: str | None = None
    """The Google Cloud project of Vertex. Default: its SDK's."""
    headers: dict[str, str] = {}
    """Further headers for every request. `$NAME` in a value is read from the environment."""
    recording: Located | None = None
    """The file that `replay` reads and a live provider writes."""
    concurrency: int = Field(32, ge=1, le=1024)
    """Requests at a time to this endpoint, over all processes of the account."""
    retry_seconds: float = Field(600, ge=0)
    """How long a request is retried, from its first fault."""
    max_tokens: int = Field(16_000, ge=1)
    """The longest reply of the solver, signals and the grader, thinking included."""
    agent_max_tokens: int = Field(16_000, ge=1)
    """The longest reply of proposers and the judge."""
    extra_body: dict[str, Any] = {}
    """Further fields for every request, such as `{ thinking = { type = "adaptive" } }`."""
    prices: PriceSettings | None = None
    """This model's prices. Default: `budget.prices`, or else the published ones."""


class BudgetSettings(Section):
    tokens: int = Field(50_000_000, ge=0)
    """The most tokens, cached ones included, of all roles but the grader."""
    dollars: float | None = Field(None, ge=0)
    """A second limit. It needs a price for each role's model."""
    prices: PriceSettings | None = None
    """For the models at the solver's address, and for others whose price is not known."""
    grader_tokens: int = Field(5_000_000, ge=0)
    """The grader's own budget."""
    account: str | None = Field(None, pattern=NAME_PATTERN)
    """Experiments with one account share one budget and its concurrency limits."""


_FREE_IN_A_ROLE = dict.fromkeys(
    (
        *("base_url", "api_key_env", "api", "region", "project", "headers"),
        *("retry_seconds", "concurrency", "prices"),
    ),
    True,
)
FREE_MODEL_SETTINGS: dict[str, Any] = {
    **_FREE_IN_A_ROLE,
    **dict.fromkeys(("teacher", "proposer", "judge"), _FREE_IN_A_ROLE),
    "recording": True,
    "grader": True,
}
"""What may change once an experiment has results, in the form of pydantic's `exclude`."""
