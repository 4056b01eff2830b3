"""What a guest may say to the broker. Nothing that it sends is trusted."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, field_validator

from tthe.harness.apis.bridge import Api
from tthe.harness.trace import content_text
from tthe.models.types import Request

# Other kinds of block, and of tool, can make the provider fetch a URL on the harness's behalf.
BLOCKS = ("text", "image", "tool_use", "tool_result", "thinking", "redacted_thinking", "reasoning")
NEEDED: dict[str, dict[str, type]] = {
    "text": {"text": str},
    "tool_use": {"id": str, "name": str, "input": dict},
    "tool_result": {"tool_use_id": str},
}


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class ImageSource(Strict):
    type: Literal["base64"]
    media_type: str = Field(pattern=r"^image/[\w.+-]+$")
    data: str = Field(pattern=r"^[A-Za-z0-9+/=\s]*$")


def _check_block(block: Any, kinds: tuple[str, ...]) -> None:
    if not isinstance(block, dict) or block.get("type") not in kinds:
        raise ValueError(f"a block's type must be one of {', '.join(kinds)}")
    for key, kind in NEEDED.get(block["type"], {}).items():
        if not isinstance(block.get(key), kind):
            raise ValueError(f"a {block['type']} block needs `{key}` as {kind.__name__}")
    if block["type"] == "image":
        ImageSource.model_validate(block.get("source"))
    inner = block.get("content", "")
    if not isinstance(inner, str | list):
        raise ValueError("a tool result's content must be text or images")
    for part in inner if isinstance(inner, list) else ():
        _check_block(part, ("text", "image"))


class Message(Strict):
    role: Literal["system", "user", "assistant"]
    content: str | list[Any]

    @field_validator("content")
    @classmethod
    def _known_blocks(cls, content: str | list[Any]) -> str | list[Any]:
        for block in content if isinstance(content, list) else ():
            _check_block(block, BLOCKS)
        return content


class ToolSpecification(Strict):
    name: str
    description: str = ""
    input_schema: dict[str, Any]


class ToolChoice(Strict):
    type: Literal["auto", "any", "none", "tool"]
    name: str = ""


class ModelCall(Strict):
    op: Literal["llm"]
    messages: list[Message] = Field(min_length=1)
    system: str = ""
    tools: list[ToolSpecification] = []
    max_tokens: int | None = Field(None, ge=1)
    temperature: float | None = Field(None, ge=0, le=2)
    top_p: float | None = Field(None, ge=0, le=1)
    stop: list[str] = []
    tool_choice: ToolChoice | None = None
    form: dict[str, Any] | None = None
    """A JSON Schema for the reply."""

    def request(self, most_tokens: int) -> Request:
        system = [
            self.system,
            *(content_text(m.content) for m in self.messages if m.role == "system"),
        ]
        return Request(
            messages=[m.model_dump() for m in self.messages if m.role != "system"],
            system="\n\n".join(filter(None, system)),
            tools=[tool.model_dump() for tool in self.tools],
            max_tokens=self.max_tokens and min(self.max_tokens, most_tokens),
            temperature=self.temperature,
            top_p=self.top_p,
            stop=self.stop,
            tool_choice=self.tool_choice and self.tool_choice.model_dump(exclude_unset=True),
            schema=self.form,
        )


class ApiCall(Strict):
    """What an agent's SDK would have sent to its provider."""

    op: Literal["api"]
    api: Api
    body: dict[str, Any]


class McpParameters(BaseModel):
    name: str = ""
    uri: str = ""
    arguments: dict[str, Any] | None = None
    version: str = Field("", alias="protocolVersion")


class McpMessage(BaseModel):
    id: int | str | None = None
    method: str = ""
    params: McpParameters | None = None


class McpCall(Strict):
    """What an agent's MCP client would have sent to its server."""

    op: Literal["mcp"]
    server: str
    message: McpMessage


class ToolCall(Strict):
    op: Literal["tool"]
    name: str
    positional: list[Any]
    named: dict[str, Any]


class Examples(Strict):
    op: Literal["examples"]
    k: int = Field(ge=0)
    text: str | None


class Log(Strict):
    op: Literal["log"]
    text: str


class Remaining(Strict):
    op: Literal["remaining"]


class Calls(Strict):
    type: Literal["calls"]
    id: int
    alone: bool
    """The guest has one thread, so nothing more can arrive until these are answered."""
    main: bool
    calls: list[dict[str, Any]] = Field(max_length=10_000)


class Done(Strict):
    type: Literal["done"]
    answer: str


class Failed(Strict):
    type: Literal["failed"]
    status: Literal[
        "load_failed",
        "bad_contract",
        "crashed",
        "limit_reached",
        "out_of_memory",
        "exited",
        "needs_outside",
    ]
    detail: str
    answer: str = ""


Operation = ModelCall | ApiCall | McpCall | ToolCall | Examples | Log | Remaining
OPERATION: TypeAdapter[Operation] = TypeAdapter(Annotated[Operation, Field(discriminator="op")])
MESSAGE: TypeAdapter[Calls | Done | Failed] = TypeAdapter(
    Annotated[Calls | Done | Failed, Field(discriminator="type")]
)
