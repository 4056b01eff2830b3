"""The inputs that a task gets: always the same ones, from small to large."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from random import Random

from tthe.domains.programming.inputs.arguments import shape_of_arguments
from tthe.domains.programming.inputs.constraints import read_constraints
from tthe.domains.programming.inputs.drawing import Drawer, Scale, Stuck
from tthe.domains.programming.inputs.formulas import plain
from tthe.domains.programming.inputs.shapes import Shape
from tthe.domains.programming.inputs.stdin import shape_of_stdin
from tthe.domains.programming.problems import function_of, public_cases
from tthe.tasks.types import Task
from tthe.util.concurrency import SingleFlight

SMALL_CHARS = 2000
LARGE_CHARS = 8 * 2**20
STATEMENT_CHARS = 20_000
EXAMPLE_CHARS = 10_000

_SMALL = (
    [Scale(0, 0), Scale(1, 1), Scale(1, 3)]
    + [Scale(3, 3), Scale(4, 6)] * 6
    + [Scale(7, 3), Scale(7, 12), Scale(10, 40)] * 8
    + [Scale(6, 1000), Scale(30, 5), Scale(30, 200)] * 2
)
_LARGE_SIZES = (500_000, 200_000, 100_000, 30_000, 1000, 300, 30)
_LARGE_SPREADS = (10**18, None)


@dataclass(frozen=True)
class Inputs:
    small: Sequence[str] = ()
    large: Sequence[str] = ()
    """At the limits of the constraints, or as near to them as is not oversized."""
    unchecked: Sequence[str] = ()
    """Stated constraints that these inputs may break."""


def inputs_of(task: Task) -> Inputs:
    public = tuple(case.input for case in public_cases(task))
    return _generating.run(task.hash, lambda: generate(task.prompt, function_of(task), public))


_generating: SingleFlight[Inputs] = SingleFlight()


@lru_cache(maxsize=16)
def generate(statement: str, function: str | None, public: tuple[str, ...]) -> Inputs:
    """None at all where the public inputs fit no shape that is known here."""
    statement = plain(statement[:STATEMENT_CHARS])
    shape = _shape(statement, function, [text for text in public if len(text) <= EXAMPLE_CHARS])
    if shape is None:
        return Inputs()
    constraints = read_constraints(statement, shape)
    drawer = Drawer(statement, shape, constraints.relations)
    random = Random(0)

    def first(scales: Iterable[Scale], limit: int) -> str | None:
        for scale in scales:
            try:
                text = shape.write(drawer.draw(random, scale))
            except (Stuck, ArithmeticError):
                continue
            # An oversized input is dropped. Cutting it would make it invalid.
            if len(text) <= limit:
                return text
        return None

    small = _new((first([scale] * 20, SMALL_CHARS) for scale in _SMALL), public)
    largest = ([Scale(size, spread, True) for size in _LARGE_SIZES] for spread in _LARGE_SPREADS)
    large = _new((first(scales, LARGE_CHARS) for scales in largest), [*public, *small])
    traits = set().union(*drawer.traits.values())
    unchecked = [line for line in constraints.unread if not any(t.mentioned(line) for t in traits)]
    return Inputs(sorted(small, key=len), large, unchecked)


def _shape(statement: str, function: str | None, inputs: Sequence[str]) -> Shape | None:
    if not inputs:
        return None
    if function:
        return shape_of_arguments(statement, function, inputs)
    return shape_of_stdin(statement, inputs)


def _new(texts: Iterable[str | None], known: Sequence[str]) -> list[str]:
    stripped = {text.strip() for text in known}
    return [text for text in dict.fromkeys(texts) if text and text.strip() not in stripped]
