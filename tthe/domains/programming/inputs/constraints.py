"""A statement's constraints as relations between variables.

A relation that a public test breaks was misread, and is dropped.
"""

import contextlib
import itertools
import operator
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tthe.domains.programming.inputs.formulas import Formula, Scope, formula
from tthe.domains.programming.inputs.shapes import Shape, Values, chars, items

INDEX = "i"

_COMPARE: dict[str, Callable[[Any, Any], bool]] = {
    "<=": operator.le,
    "<": operator.lt,
    "==": operator.eq,
    "!=": operator.ne,
}
_SIGN = re.compile(r"(<=|>=|==|!=|<|>|=)")
_SYMBOL = re.compile(
    r"(?<![A-Za-z])([A-Za-z][A-Za-z0-9]*)(_\{[^{}]*\}|_\w+)?((?:\[\w+\])*)(\.length)?"
)
_SECTION = re.compile(
    r"^\W*Constraints\W*$(.*?)(?=^\W*(?:Sample|Example|Input|```)|\Z)", re.M | re.S
)
_NUMBER = r"(-?[\w^{}]+(?: ?[*+-] ?[\w^{}]+)*)"
_SUBJECTS = r"((?:[\w{},]+(?:,? and |, ))*[\w{},]+)"
_EACH = rf"^(?:Each (?:of )?)?{_SUBJECTS} (?:is|are) .*?"
_BETWEEN = rf"between {_NUMBER} and {_NUMBER}.*"
_PHRASES = [
    (r"\s*\((?:[^()]*<[^()]*)\)\s*\.?$", ""),
    (rf"^The lengths? of {_SUBJECTS} .*?{_BETWEEN}", r"\2 <= |\1| <= \3"),
    (rf"{_EACH}length.*?{_BETWEEN}", r"\2 <= |\1| <= \3"),
    (rf"{_EACH}{_BETWEEN}", r"\2 <= \1 <= \3"),
    (rf"{_EACH}of length {_NUMBER} consisting.*", r"|\1| == \2"),
    (rf"{_EACH}positive integer (?:not greater than|at most) {_NUMBER}.*", r"1 <= \1 <= \2"),
]
_OBEYED = re.compile(
    r"^(?:All|Every)\b.* integers?\.?$|\b(?:is an|are|are all) integers?\.?$|==? \[[\w, ]+\]$"
    r"|\b(?:consists?|consisting|contains? only)\b|\b(?:is|are) (?:either|one of)\b|is \S+ or \S+$"
)
"""Kept by drawing only integers, and only the characters and words that the public tests use."""


@dataclass(frozen=True)
class Relation:
    left: Formula
    sign: str
    right: Formula

    @cached_property
    def names(self) -> frozenset[str]:
        return self.left.names | self.right.names

    def holds(self, scope: Scope) -> bool:
        return _COMPARE[self.sign](self.left.value(scope), self.right.value(scope))


@dataclass(frozen=True)
class Constraints:
    relations: Sequence[Relation]
    unread: Sequence[str]
    """Stated constraints that no relation expresses."""


def read_constraints(statement: str, shape: Shape) -> Constraints:
    section = _SECTION.search(statement)
    names = _Names(statement, shape)
    relations: list[Relation] = []
    unread = [] if section else ["(the statement has no list of constraints)"]
    for raw in (section[1] if section else statement).split("\n"):
        line = raw.strip().removeprefix("- ").removeprefix("* ")[:300]
        found = list(_relations(line, names))
        kept = [each for each in found if each and _kept_by_examples(each, shape)]
        relations += kept
        understood = len(kept) == len(found) if found else _OBEYED.search(line)
        if section and line and not understood and not line.endswith(":"):
            unread.append(line)
    return Constraints([*relations, *_tied_lengths(shape, relations)], unread)


class _Names:
    """Rewrites the statement's symbols, such as `A_i` or `grid[i].length`, as variables."""

    def __init__(self, statement: str, shape: Shape) -> None:
        self._variables = {variable.name: variable for variable in shape.variables}
        self._aliases = dict(shape.aliases)
        length = r"\w+(?:\[\w\])*\.length"
        pairs = re.findall(rf"\b([a-z]) == ({length})", statement)
        pairs += [pair[::-1] for pair in re.findall(rf"({length}) == ([a-z])\b", statement)]
        for name, size in re.findall(r"(\w+),? of (?:length|size) ([a-z])\b(?! x)", statement):
            pairs.append((size, f"{name}.length"))
        for alias, meaning in pairs:
            if "." not in (known := self.rewrite(meaning)):
                self._aliases.setdefault(alias, known)

    def rewrite(self, text: str) -> str:
        return re.sub(r"\|([^|]+)\|", self._bars, _SYMBOL.sub(self._symbol, text))

    def _bars(self, match: re.Match[str]) -> str:
        lengths = [chars(name) for name in re.split(r",? and |, *", match[1].strip())]
        return (
            ", ".join(lengths) if lengths[0] in self._variables else f"max({match[1]},-{match[1]})"
        )

    def _symbol(self, match: re.Match[str]) -> str:
        base, subscript, indices, length = match.groups("")
        whole = base + re.sub(r"[{} ]", "", subscript)
        name = whole if whole in self._variables or whole in self._aliases else base
        if length:
            return self._length(name, indices.count("[")) or match[0]
        column = name + "__" + indices.rpartition("[")[2].rstrip("]")
        if indices.count("[") == 2 and column in self._variables:
            return column
        return name if name in self._variables else self._aliases.get(name, match[0])

    def _length(self, name: str, depth: int) -> str | None:
        if name not in self._variables:
            return self._aliases.get(f"{name}{'[]' * depth}.length")
        sizes = self._variables[name].sizes
        return sizes[depth] if depth < len(sizes) else chars(name)


def _relations(line: str, names: _Names) -> Iterator[Relation | None]:
    """None stands for a part of the line that cannot be read."""
    for pattern, chain in _PHRASES:
        line = re.sub(pattern, chain, line)
    if re.search(r"\b[Ii]f\b|sum|number of|\bor\b|\\", line) and _SIGN.search(line):
        yield None
        return
    if _OBEYED.search(line) and "<" not in line and "|" not in line:
        return
    for chain in re.split(r"(?<=[\d}])\s*(?:[,;]| and)\s+(?=-?\d[^,]*<)", line.rstrip(".")):
        parts = _SIGN.split(names.rewrite(chain).replace("...", "0" if "<" not in chain else "@"))
        signs = ["==" if sign == "=" else sign for sign in parts[1::2]]
        terms = [_terms(part, n == 0) for n, part in enumerate(parts[::2])]
        if ">" in "".join(signs):
            signs, terms = [sign.replace(">", "<") for sign in signs[::-1]], terms[::-1]
        if signs:
            yield from _chain(terms, signs)


def _terms(text: str, leading: bool) -> list[Formula]:
    """The formulas in a list such as `a, b`, without the prose before or after it."""
    found = []
    for part in re.split(r"(?:,| and )(?![^()]*\))", text):
        words = part.split()
        spans = (words[n:] if leading else words[: len(words) - n] for n in range(len(words)))
        term = next(filter(None, (formula(" ".join(span)) for span in spans)), None)
        if term and (not leading or len(words) == 1 or term.text != words[-1] or not term.names):
            found.append(term)
    return found


def _chain(terms: Sequence[Sequence[Formula]], signs: Sequence[str]) -> Iterator[Relation | None]:
    """Also what follows from the chain, so that `1 <= k <= n <= 9` bounds k before n is drawn."""
    if not all(terms):
        yield None
    for start, stop in itertools.combinations(range(len(terms)), 2):
        between = set(signs[start:stop])
        if "!=" in between and stop > start + 1:
            continue
        sign = next(sign for sign in ("!=", "<", "<=", "==") if sign in between)
        for left, right in itertools.product(terms[start], terms[stop]):
            if left.text != right.text and (left.names or right.names):
                yield Relation(left, sign, right)


def _kept_by_examples(relation: Relation, shape: Shape) -> bool:
    with contextlib.suppress(KeyError, TypeError, ValueError, ArithmeticError):
        scopes = [_scopes(relation, shape, example) for example in shape.examples]
        return all(map(relation.holds, itertools.chain(*scopes)))
    return False


def _scopes(relation: Relation, shape: Shape, example: Values) -> Iterator[Scope]:
    used = [variable for variable in shape.variables if variable.name in relation.names]
    lists = [variable for variable in used if variable.sizes]
    unknown = relation.names - {variable.name for variable in used} - ({INDEX} if lists else set())
    by_row = len(lists) > 1 or INDEX in relation.names
    if (
        unknown
        or any(variable.kind != "integer" for variable in used)
        or len({variable.table for variable in lists}) > 1
        or (by_row and any(len(variable.sizes) > 1 for variable in lists))
    ):
        raise ValueError("it is not about the integers of one table")
    if not lists:
        yield example
        return
    rows = zip(*(items(example[variable.name]) for variable in lists), strict=True)
    for index, row in enumerate(rows, lists[0].first):
        yield {
            INDEX: index,
            **example,
            **{v.name: item for v, item in zip(lists, row, strict=True)},
        }


def _tied_lengths(shape: Shape, relations: Sequence[Relation]) -> Iterator[Relation]:
    """A length that nothing bounds follows the variable that it equals in every example."""
    bounded = {name for relation in relations for name in relation.names}
    scalars = [v for v in shape.variables if not v.sizes and v.kind == "integer"]
    for earlier, later in itertools.combinations(scalars, 2):
        free = {v.name for v in (earlier, later) if v.measures} - bounded
        for offset in ("", "-1") if free else ():
            left, right = formula(later.name), formula(earlier.name + offset)
            if left and right and _kept_by_examples(tie := Relation(left, "==", right), shape):
                bounded |= free
                yield tie
