"""The shape of text on stdin: from the statement's format block, or else from the public tests.

A format block is what AtCoder prints: lines such as `N M`, `A_1 A_2 ... A_N` and `:`.
"""

import itertools
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tthe.domains.programming.inputs.formulas import evaluate
from tthe.domains.programming.inputs.shapes import Shape, Values, Variable, items, typed

_SYMBOL = re.compile(r"([A-Za-z][A-Za-z0-9]*)(?:_(?:\{([^{}]*)\}|(\w)))?")
_BLOCK = re.compile(r"(?:format|form)[^\n:.]*[:.]\n+((?:[^\n]+\n?)+)")
_CASES = re.compile(r"\w\n(?:(?:(?:test)?case|test)_\S+\n|[:.]+\n)+", re.IGNORECASE)
_INTEGER = re.compile(r"0|-?[1-9]\d{0,30}")


@dataclass(frozen=True)
class _Line:
    """One line of scalars, one list on a line, or as many lines as the first size says."""

    variables: Sequence[Variable]
    repeated: bool = False

    def read(self, words: deque[str], values: Values) -> None:
        scope = {k: int(v) for k, v in values.items() if isinstance(v, str) and v.isdecimal()}
        sizes = [evaluate(size, scope) for size in self.variables[0].sizes]
        if not all(0 <= size <= len(words) for size in sizes):
            raise ValueError("the sizes do not fit the input")
        rows = [
            [_take(words, sizes[1:]) for _ in self.variables]
            for _ in range(sizes[0] if sizes else 1)
        ]
        for n, variable in enumerate(self.variables):
            values[variable.name] = [row[n] for row in rows] if sizes else rows[0][n]

    def write(self, values: Values) -> list[str]:
        parts = [values[variable.name] for variable in self.variables]
        rows = zip(*parts, strict=True) if self.repeated else [parts]
        return [" ".join(map(str, items(list(row)))) for row in rows]


def _take(words: deque[str], sizes: Sequence[int]) -> Any:
    return [words.popleft() for _ in range(sizes[0])] if sizes else words.popleft()


def shape_of_stdin(statement: str, inputs: Sequence[str]) -> Shape | None:
    """The first format that accounts for every word of every public input."""
    for block, cases in itertools.chain(_stated(statement), _guessed(inputs)):
        try:
            return _shape(_lines(block), cases, statement, inputs)
        except (ValueError, IndexError, ArithmeticError):
            continue
    return None


def _shape(lines: Sequence[_Line], cases: bool, statement: str, inputs: Sequence[str]) -> Shape:
    variables = [variable for line in lines for variable in line.variables]
    examples = [example for text in inputs for example in _read(lines, cases, text)]
    if not examples or len(variables) != len({variable.name for variable in variables}):
        raise ValueError("not a format")

    def write(values: Values) -> str:
        written = [text for line in lines for text in line.write(values)]
        return "\n".join(["1"] * cases + written) + "\n"

    if not cases and [_layout(write(e)) for e in examples] != [_layout(text) for text in inputs]:
        raise ValueError("the words are on other lines")
    shape = Shape(variables, examples, write)
    for name in (variable.name for variable in variables):
        is_text = re.search(
            rf"\b{name}(?:_\S+)? (?:and \S+ )?(?:is a|are) [\w -]*string", statement
        )
        if not is_text and all(map(_INTEGER.fullmatch, shape.seen(name))):
            for example in examples:
                example[name] = _integers(example[name])
    return typed(shape)


def _layout(text: str) -> list[int]:
    return [len(line.split()) for line in text.split("\n") if line.strip()]


def _integers(value: Any) -> Any:
    return [_integers(item) for item in value] if isinstance(value, list) else int(value)


def _read(lines: Sequence[_Line], cases: bool, text: str) -> Iterator[Values]:
    words = deque(text.split())
    for _ in range(min(int(words.popleft()), len(words)) if cases else 1):
        values: Values = {}
        for line in lines:
            line.read(words, values)
        yield values
    if words:
        raise ValueError("words are left over")


def _stated(statement: str) -> Iterator[tuple[str, bool]]:
    """Format blocks, and whether the input is a count followed by that many of them."""
    blocks = [block.strip() + "\n" for block in _BLOCK.findall(statement)]
    for before, block in itertools.pairwise(["", *blocks]):
        if not _CASES.fullmatch(block):
            yield block, bool(_CASES.fullmatch(before))


def _guessed(inputs: Sequence[str]) -> Iterator[tuple[str, bool]]:
    """A line of scalars, then lists or a table whose size is one of them, or more scalars."""
    for cases in (False, True):
        widths = _layout(inputs[0])[cases:]
        if not widths or widths[0] > 10:
            continue
        counts = [f"v{n}" for n in range(widths[0])]
        head = " ".join(counts)
        for count in counts:
            lists = [f"w{n}_1 ... w{n}_{{{count}}}" for n in range(3)]
            for many in (1, 2, 3):
                yield "\n".join([head, *lists[:many]]), cases
            for size, many in itertools.product((count, f"{count}-1"), (0, 1)):
                row = " ".join(f"c{n}_{{#}}" for n in range(widths[-1]))
                table = [row.replace("#", "1"), ":", row.replace("#", size)]
                yield "\n".join([head, *lists[:many], *table]), cases
        yield head, cases
        if set(widths[1:]) == {1} and len(widths) <= 3:
            yield "\n".join([head, *(f"w{n}" for n in range(len(widths) - 1))]), cases


def _lines(block: str) -> list[_Line]:
    texts = deque(line.strip() for line in block.strip().split("\n"))
    lines: list[_Line] = []
    earlier: list[list[tuple[str, str]]] = []
    while texts:
        text = texts.popleft()
        if text.strip(":."):
            earlier.append(_symbols(text))
            lines.append(_single(text))
            continue
        last = texts.popleft()
        names, start = {name for name, _ in _symbols(last)}, None
        while earlier and {name for name, _ in earlier[-1]} == names:
            start = earlier.pop()
            lines.pop()
        if start is None:
            raise ValueError("no line comes before the dots")
        lines.append(_repeated(start, last))
        earlier.append([])
    return lines


def _symbols(text: str) -> list[tuple[str, str]]:
    if _SYMBOL.sub("", text).strip(" ."):
        raise ValueError("not a line of variables")
    return [
        (name, (braced or bare).replace(" ", "")) for name, braced, bare in _SYMBOL.findall(text)
    ]


def _size(first: str, last: str) -> str:
    return last if first == "1" else f"{last}+1-{int(first)}"


def _single(text: str) -> _Line:
    symbols = _symbols(text)
    (name, first), (_, last) = symbols[0], symbols[-1]
    numbered = symbols == [(name, str(n + 1)) for n in range(len(symbols))] and len(symbols) > 2
    if "..." not in text and not numbered:
        return _Line([Variable(f"{name}_{index}".rstrip("_")) for name, index in symbols])
    if not re.search(r"[\w}] ", text):
        return _Line([Variable(name)])
    start = first.rpartition(",")[2]
    return _Line([Variable(name, (_size(start, last.rpartition(",")[2]),), name, int(start))])


def _repeated(start: Sequence[tuple[str, str]], last: str) -> _Line:
    symbols = _symbols(last)
    first = start[0][1].split(",")[0]
    rows = _size(first, symbols[0][1].split(",")[0])
    if "..." in last or len({name for name, _ in symbols}) < len(symbols):
        [across] = _single(last if "..." in last else last + " ...").variables
        return _Line([Variable(across.name, (rows, *across.sizes), across.name, int(first))], True)
    table = symbols[0][0]
    return _Line([Variable(name, (rows,), table, int(first)) for name, _ in symbols], True)
