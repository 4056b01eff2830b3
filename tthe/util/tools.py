"""Typed Python functions as tools, for a harness's `ctx` and for agents alike."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, create_model
from pydantic_core import to_jsonable_python

from tthe.errors import TtheError
from tthe.util.values import Json


class ToolError(Exception):
    """The caller used a tool wrongly. The message goes back to it."""


@dataclass(frozen=True)
class Tool:
    """A function whose name, docstring and annotations describe it to a model."""

    function: Callable[..., Any]

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str:
        return inspect.getdoc(self.function) or ""

    def specification(self) -> Json:
        schema = self._arguments().model_json_schema()
        for part in (schema, *schema["properties"].values()):
            part.pop("title", None)
        return {"name": self.name, "description": self.description, "input_schema": schema}

    def bind(self, positional: Sequence[Json], named: dict[str, Json]) -> dict[str, Json]:
        """The arguments by name, so that two spellings of one call are recorded as one."""
        try:
            return dict(inspect.signature(self.function).bind(*positional, **named).arguments)
        except TypeError as error:
            raise ToolError(f"{self.name}: {error}") from None

    def call(self, positional: Sequence[Json] = (), named: dict[str, Json] | None = None) -> Json:
        """The result as JSON. A failure inside the tool is a value: `{"error": ...}`."""
        try:
            arguments = self._arguments().model_validate(self.bind(positional, named or {}))
        except ValidationError as error:
            raise ToolError(f"{self.name}: {problems(error)}") from None
        values = {key: getattr(arguments, field) for field, key in self._names().items()}
        try:
            return to_jsonable_python(self.function(**values), fallback=str)
        except (ToolError, TtheError):
            raise
        except Exception as error:
            return {"error": f"{type(error).__name__}: {error}"}

    def _names(self) -> dict[str, str]:
        return {name: str(field.alias) for name, field in self._arguments().model_fields.items()}

    def _arguments(self) -> type[BaseModel]:
        parameters = inspect.signature(self.function, eval_str=True).parameters.values()
        key = tuple(parameters)
        try:
            hash(key)
        except TypeError:
            return _arguments_model.__wrapped__(key)
        return _arguments_model(key)


@lru_cache(maxsize=512)
def _arguments_model(parameters: tuple[inspect.Parameter, ...]) -> type[BaseModel]:
    """Cached by signature, since tools are closures that are made again for each solve."""
    # The prefix lets a parameter have a name that pydantic reserves, such as `schema` or `json`.
    fields: dict[str, Any] = {
        f"of_{p.name}": (
            Any if p.annotation is p.empty else p.annotation,
            ... if p.default is p.empty else p.default,
        )
        for p in parameters
    }
    config = ConfigDict(alias_generator=lambda name: name.removeprefix("of_"), extra="forbid")
    return create_model("Arguments", __config__=config, **fields)


def problems(error: ValidationError) -> str:
    """A validation error in one line, without the links and values that pydantic adds."""
    return "; ".join(
        f"{'.'.join(map(str, item['loc']))}: {item['msg']}".removeprefix(": ")
        for item in error.errors()
    )
