"""When two outputs are the same, by the rules of LiveCodeBench's grader."""

import decimal
import json
from decimal import Decimal

from tthe.util.values import Json, canonical

_EXACT = decimal.Context(decimal.MAX_PREC, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)


def same(observed: str, expected: str, returned: bool) -> bool:
    """`returned`: both are a function's value as JSON, not printed text."""
    if observed.strip() == expected.strip():
        return True
    return normal(observed, returned) == normal(expected, returned)


def normal(output: str, returned: bool) -> str:
    """One spelling for all outputs that count as the same."""
    if not returned:
        return "\n".join(_line(line.strip()) for line in output.strip().split("\n"))
    try:
        return canonical(_value(json.loads(output, parse_int=Decimal)))
    except (ValueError, RecursionError):
        return f"unreadable {output}"


def _line(line: str) -> str:
    """A line of numbers is compared number by number, with no tolerance. Others are text."""
    try:
        numbers = [Decimal(word) for word in line.split()]
        return line if any(map(Decimal.is_nan, numbers)) else " ".join(map(_number, numbers))
    except decimal.DecimalException:
        return line


def _number(number: Decimal) -> str:
    return str(number.normalize(_EXACT)) if number else "0"


def _value(value: Json) -> Json:
    """As with Python's `==`, 1, 1.0 and true are the same."""
    if isinstance(value, list):
        return [_value(item) for item in value]
    if isinstance(value, dict):
        return {key: _value(item) for key, item in value.items()}
    if isinstance(value, bool | float | Decimal):
        return f"number {_number(Decimal(value))}"
    return value if value is None else f"text {value}"
