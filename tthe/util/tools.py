"""A tool as data, for a harness's `ctx`, a user's agent and the teacher's agents alike."""

import asyncio
import inspect
import json
import threading
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, create_model
from pydantic_core import to_jsonable_python

from tthe.errors import TtheError
from tthe.util.values import Json

T = TypeVar("T")
Parameters = tuple[inspect.Parameter, ...]

_starting = threading.Lock()


class ToolError(Exception):
    """The caller used a tool wrongly. The message goes back to it."""


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    schema: Json
    """The JSON Schema of its arguments, which are an object."""
    call: Callable[[dict[str, Json]], Json]
    """Takes the arguments by name. Raises `ToolError` if they are wrong."""
    read_only: bool = False
    """It changes nothing, so it may be repeated, and run beside other calls."""

    @classmethod
    def of(cls, function: Callable[..., Any], read_only: bool = False, **schemas: Json) -> "Tool":
        """A function, sync or async, whose name, docstring and annotations describe it.

        `schemas` add to parameters' schemas what is known only now, such as an enum. A failure
        inside the function is a value: `{"error": ...}`.
        """
        name = function.__name__
        model, spelled = _arguments(function)
        schema = json.loads(spelled)
        for parameter, extra in schemas.items():
            schema["properties"][parameter].update(extra)

        def call(named: dict[str, Json]) -> Json:
            try:
                checked = model.model_validate(named)
            except ValidationError as error:
                raise ToolError(f"{name}: {problems(error)}") from None
            return _result(function, {key.removeprefix("of_"): value for key, value in checked})

        return cls(name, inspect.getdoc(function) or "", schema, call, read_only)

    def specification(self) -> Json:
        return {"name": self.name, "description": self.description, "input_schema": self.schema}

    def bind(self, positional: Sequence[Json], named: dict[str, Json]) -> dict[str, Json]:
        """The arguments by name, so that two spellings of one call are recorded as one."""
        names = list(self.schema.get("properties", {}))
        if len(positional) > len(names):
            raise ToolError(f"{self.name}: too many positional arguments")
        given = dict(zip(names, positional, strict=False))
        if twice := given.keys() & named.keys():
            raise ToolError(f"{self.name}: multiple values for argument {min(twice)!r}")
        return given | {name: named[name] for name in names if name in named} | named


def _result(function: Callable[..., Any], arguments: dict[str, Any]) -> Json:
    try:
        value = function(**arguments)
        if inspect.iscoroutine(value):
            value = awaited(value)
        return to_jsonable_python(value, fallback=str)
    except (ToolError, TtheError):
        raise
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"}


def awaited(work: Coroutine[Any, Any, T]) -> T:
    """Runs `work` on the one loop of all async tools, since their clients are tied to a loop."""
    with _starting:
        loop = _loop()
    return asyncio.run_coroutine_threadsafe(work, loop).result()


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="tthe-tools", daemon=True).start()
    return loop


def _arguments(function: Callable[..., Any]) -> tuple[type[BaseModel], str]:
    parameters = tuple(inspect.signature(function, eval_str=True).parameters.values())
    try:
        hash(parameters)
    except TypeError:
        return _model_and_schema.__wrapped__(parameters)
    return _model_and_schema(parameters)


@lru_cache(maxsize=512)
def _model_and_schema(parameters: Parameters) -> tuple[type[BaseModel], str]:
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
    model = create_model("Arguments", __config__=config, **fields)
    schema = model.model_json_schema()
    for part in (schema, *schema["properties"].values()):
        part.pop("title", None)
    return model, json.dumps(schema)


def problems(error: ValidationError) -> str:
    """A validation error in one line, without the links and values that pydantic adds."""
    return "; ".join(
        f"{'.'.join(map(str, item['loc']))}: {item['msg']}".removeprefix(": ")
        for item in error.errors()
    )
