"""An input as named variables, whether it is a function's arguments or text on stdin."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

Values = dict[str, Any]


@dataclass(frozen=True)
class Variable:
    name: str
    sizes: tuple[str, ...] = ()
    """A formula per dimension. A scalar has none."""
    table: str = ""
    """Lists with one table are columns, and are drawn row by row."""
    first: int = 1
    """The index `i` of the first row."""
    kind: Literal["integer", "text", "other"] = "integer"
    measures: bool = False
    """It is another variable's length, and is not written."""


@dataclass(frozen=True)
class Shape:
    variables: Sequence[Variable]
    examples: Sequence[Values]
    write: Callable[[Values], str]
    aliases: Mapping[str, str] = field(default_factory=dict)
    """What the statement's other names stand for."""

    def seen(self, name: str) -> list[Any]:
        """Every item that the variable has in the examples."""
        return [item for example in self.examples for item in items(example[name])]


def items(value: Any) -> Iterator[Any]:
    if isinstance(value, list):
        for item in value:
            yield from items(item)
    else:
        yield value


def chars(name: str) -> str:
    """The variable that holds the length of a text variable's strings."""
    return f"{name}__chars"


def typed(shape: Shape) -> Shape:
    """Give each variable the kind that it has in the examples, and each text its length."""
    variables = []
    for variable in shape.variables:
        kinds = {type(item) for item in shape.seen(variable.name)}
        if kinds == {str}:
            variables += [_length(variable, shape.examples), replace(variable, kind="text")]
        else:
            variables.append(replace(variable, kind="integer" if kinds <= {int} else "other"))
    return replace(shape, variables=variables)


def _length(text: Variable, examples: Sequence[Values]) -> Variable:
    name = chars(text.name)
    lengths = [[len(item) for item in items(example[text.name])] for example in examples]
    ragged = len(text.sizes) == 1 and any(len(set(found)) > 1 for found in lengths)
    for example, found in zip(examples, lengths, strict=True):
        example[name] = found if ragged else max(found, default=1)
    return replace(text, name=name, measures=True) if ragged else Variable(name, measures=True)
