"""What all four services do with their lists of items."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from tthe.domains.tools.answer import as_json
from tthe.domains.tools.office.state import Item
from tthe.util.tools import ToolError
from tthe.util.values import Json

T = TypeVar("T", bound=Item)

PAGE_SIZE = 10


class NotFound(ToolError):
    pass


def find(items: Iterable[T], name: str) -> T:
    for item in items:
        if item.id == name:
            return item
    raise NotFound(name)


def add(items: list[T], item: T) -> T:
    items.append(item)
    return item


def edit(item: T, **values: object) -> T:
    for key, value in values.items():
        if value is not None:
            setattr(item, key, value)
    return item


def matching(items: Iterable[T], query: str) -> list[T]:
    def text(item: T) -> str:
        return as_json(list(item.model_dump(mode="json").values())).casefold()

    words = query.casefold().split()
    return [item for item in items if all(map(text(item).__contains__, words))]


def page_of(items: Sequence[Item], page: int, without: set[str] | None = None) -> Json:
    shown = items[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
    return {
        "results": [item.model_dump(mode="json", exclude=without) for item in shown],
        "total": len(items),
        "next_page": page + 1 if page * PAGE_SIZE < len(items) else None,
    }
