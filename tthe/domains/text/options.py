"""The `[options]` of a text experiment."""

from typing import Self

from pydantic import ConfigDict, Field, model_validator

from tthe.experiment import Located, Section


class TextOptions(Section):
    model_config = ConfigDict(serialize_by_alias=True)

    instructions: str = ""
    """What to do with each task. The seed harness, proposers and judges all get it."""
    labels: Located | list[str] | None = None
    """The answers to choose from: a file with one on each line, or a list."""
    # pydantic keeps the name `schema` for itself.
    json_schema: Located | None = Field(None, alias="schema")
    """A JSON Schema file that every answer must be valid under."""
    documents: Located | None = None
    """A folder of text, Markdown, HTML or PDF files, which harnesses and judges can search."""

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if self.labels is not None and self.json_schema is not None:
            raise ValueError("give `labels` or `schema`, not both")
        return self
