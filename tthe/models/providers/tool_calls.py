"""Reading tool calls as models really write them."""

import json
import re
import secrets
from collections.abc import Sequence
from typing import NoReturn

from tthe.util.values import Json

MALFORMED = "malformed_arguments"
WRAPPERS = ("arguments", "parameters", "input")
WRITTEN = (
    r'<function=NAME\b|<\S*invoke name="NAME"|\[TOOL_CALLS\]\W*NAME\b|\bcall:NAME\{'
    r"|<\W?(tool.call|tool.sep|function_calls)[^<>\s]{0,8}>[\s\[]*NAME\b"
    r'|"name"\s*:\s*"NAME"\s*,\s*"(arguments|parameters|input)"\s*:'
)
"""How models' chat templates spell a call, which the server should have taken out of the text."""


def tool_use(name: str, arguments: Json, own_id: str | None, earlier: list[Json]) -> Json:
    """Arguments that are no JSON object are kept as text. Some servers give no id, or one twice."""
    given = _decoded(_decoded(arguments)) if str(arguments or "").strip() else {}
    if not own_id or any(block.get("id") == own_id for block in earlier):
        own_id = secrets.token_hex(5)[:9]
    readable = given if isinstance(given, dict) else {MALFORMED: arguments}
    return {"type": "tool_use", "id": own_id, "name": name, "input": readable}


def arguments_text(call: Json, as_it_came: Json = None) -> str:
    """Servers refuse arguments that are no JSON object, even their own."""
    if isinstance(as_it_came, str) and _decoded(as_it_came) == call["input"]:
        return as_it_came
    return json.dumps(call["input"], ensure_ascii=False)


def as_declared(name: str, given: dict[str, Json], tools: Sequence[Json]) -> dict[str, Json]:
    """Decodes each value that came as JSON text where the tool takes no text."""
    schema: Json = next((tool["input_schema"] for tool in tools if tool["name"] == name), {})
    declared = schema.get("properties")
    if not isinstance(declared, dict):
        return given
    if len(given) == 1 and (only := next(iter(given))) in WRAPPERS and only not in declared:
        inner = _decoded(given[only])
        given = inner if isinstance(inner, dict) else given
    defined = schema.get("$defs")
    return {
        k: v if _takes_text(declared.get(k), defined) else _decoded(v) for k, v in given.items()
    }


def written_call(text: str, tools: Sequence[Json]) -> str | None:
    names = (str(tool["name"]) for tool in tools)
    return next((n for n in names if re.search(WRITTEN.replace("NAME", re.escape(n)), text)), None)


def _takes_text(schema: Json, defined: Json) -> bool:
    if not isinstance(schema, dict):
        return True
    if "$ref" in schema and isinstance(defined, dict):
        # One step only, since definitions may refer to each other in a circle.
        return _takes_text(defined.get(str(schema["$ref"]).removeprefix("#/$defs/")), None)
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return any(_takes_text(option, defined) for option in options)
    return "string" in schema.get("type", "string")


def _decoded(value: Json) -> Json:
    if not isinstance(value, str):
        return value
    try:
        return json.loads(value, parse_constant=_not_json)
    except (ValueError, RecursionError):
        return value


def _not_json(constant: str) -> NoReturn:
    raise ValueError(constant)
