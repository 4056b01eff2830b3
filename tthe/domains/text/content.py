"""What is left of an answer when its spelling is set aside."""

from tthe.tasks.spreadsheets import composed
from tthe.util.values import Json


def plain(text: str) -> str:
    return " ".join(composed(text.casefold()).split())


def content(value: Json) -> Json:
    """Equal for JSON values that say the same: a null field is a missing one, and 2.0 is 2."""
    if isinstance(value, dict):
        return {composed(key): content(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [content(item) for item in value]
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return plain(value) if isinstance(value, str) else value
