"""The shape of a function's arguments, from its signature and the public tests."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tthe.domains.programming.inputs.shapes import Shape, Values, Variable, typed


@dataclass(frozen=True)
class _Parameter:
    name: str
    depth: int
    columns: Sequence[str] = ()
    """For a list of short records, such as `[left, right]`: a variable per position."""

    @property
    def sizes(self) -> tuple[str, ...]:
        return tuple(f"{self.name}__size{n}" for n in range(1 if self.columns else self.depth))

    def variables(self) -> list[Variable]:
        lengths = [Variable(size, measures=True) for size in self.sizes]
        return lengths + [Variable(n, self.sizes, self.name) for n in self.columns or [self.name]]

    def read(self, value: Any) -> Values:
        values: Values = {
            column: [row[n] for row in value] for n, column in enumerate(self.columns)
        }
        level = [value]
        for size in self.sizes:
            # Unpacking refuses rows of unequal lengths.
            [values[size]] = {len(part) for part in level} or {0}
            level = [item for part in level for item in part]
        return values if self.columns else {**values, self.name: value}

    def write(self, values: Values) -> str:
        rows = list(zip(*(values[column] for column in self.columns), strict=True))
        return json.dumps(rows if self.columns else values[self.name])


def shape_of_arguments(statement: str, function: str, inputs: Sequence[str]) -> Shape | None:
    try:
        calls = [[json.loads(line) for line in text.split("\n") if line.strip()] for text in inputs]
        given = list(zip(*calls, strict=True))
        names = _names(statement, function, len(given))
        parameters = [_parameter(statement, *pair) for pair in zip(names, given, strict=True)]
        examples = [_read(parameters, call) for call in calls]
    except (ValueError, TypeError):
        return None
    return typed(
        Shape(
            [variable for parameter in parameters for variable in parameter.variables()],
            examples,
            lambda values: "\n".join(parameter.write(values) for parameter in parameters),
            _aliases(statement, parameters),
        )
    )


def _read(parameters: Sequence[_Parameter], call: Sequence[Any]) -> Values:
    parts = [parameter.read(value) for parameter, value in zip(parameters, call, strict=True)]
    return {name: value for part in parts for name, value in part.items()}


def _names(statement: str, function: str, count: int) -> list[str]:
    signature = re.search(rf"def {re.escape(function)}\((.*?)\)", statement, re.DOTALL)
    without_types = re.sub(r"\[.*?\]+", "", signature[1]) if signature else ""
    names = [name for name in re.findall(r"(?:^|,)\s*(\w+)", without_types) if name != "self"]
    return names if len(names) == count else [f"argument{n}" for n in range(count)]


def _parameter(statement: str, name: str, values: Sequence[Any]) -> _Parameter:
    depth = max(map(_depth, values))
    widths = {len(row) for value in values for row in value} if depth == 2 else set()
    record = re.search(rf"\b{name}\[\w\](?: ==? \[|\.length == \d\b)", statement)
    if record and len(widths) == 1:
        return _Parameter(name, depth, [f"{name}__{n}" for n in range(widths.pop())])
    return _Parameter(name, depth)


def _depth(value: Any) -> int:
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0


def _aliases(statement: str, parameters: Sequence[_Parameter]) -> dict[str, str]:
    aliases = {}
    for parameter in parameters:
        if not parameter.columns:
            continue
        name, columns = parameter.name, parameter.columns
        aliases[name] = ", ".join(columns)
        aliases[f"{name}.length"] = parameter.sizes[0]
        aliases[f"{name}[].length"] = str(len(columns))
        for listed in re.findall(rf"\b{name}\[\w\] ==? \[([\w, ]+)\]", statement):
            aliases |= dict(zip(listed.replace(" ", "").split(","), columns, strict=False))
    return aliases
